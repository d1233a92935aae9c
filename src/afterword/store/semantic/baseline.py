"""What a model makes of notes that have nothing to do with a prompt.

Models differ in the cosine that they give to unrelated texts, and an English model finds any two Spanish
texts alike. Measuring that level against these notes lets one threshold serve every model and language.
"""

import numpy as np

from afterword.store.semantic.encoder import Encoder
from afterword.store.semantic.vectors import Baseline

# The same notes in English, Spanish and Chinese.
_NOTES = (
    (
        "layout: Each folder has a single purpose, and shared things live at the top of the project.",
        "estructura: Cada carpeta tiene un solo propósito, y lo compartido vive en la raíz del proyecto.",
        "目录结构: 每个文件夹只有一个用途，公共的东西放在项目顶层。",
    ),
    (
        "old bug: It failed because a value was read too early. Now it is read when it is needed.",
        "error antiguo: Fallaba porque un valor se leía demasiado pronto. Ahora se lee cuando hace falta.",
        "旧问题: 之前出错是因为某个值读得太早，现在需要时才读取。",
    ),
    (
        "reviews: Ask the team before changing an important part, and write down the reason.",
        "revisiones: Pregunta al equipo antes de cambiar una parte importante, y anota el motivo.",
        "评审: 修改重要部分之前先问一下团队，并写下原因。",
    ),
    (
        "tools: We chose the simpler tool; the other one was tried and dropped last year.",
        "herramientas: Elegimos la herramienta más sencilla; la otra se probó y se descartó el año pasado.",
        "工具: 我们选了更简单的工具，另一个去年试过后放弃了。",
    ),
    (
        "helpers: Always go through the existing helper instead of calling the service directly.",
        "utilidades: Usa siempre la utilidad existente en lugar de llamar al servicio directamente.",
        "辅助函数: 一律通过现有的辅助函数，不要直接调用服务。",
    ),
    (
        "routine: After editing that file, run the script again and check the result.",
        "rutina: Después de editar ese archivo, ejecuta otra vez el script y comprueba el resultado.",
        "流程: 编辑那个文件以后，重新运行脚本并检查结果。",
    ),
)
_SAME_MEANING = 0.6
_DIGITS = 5  # every prompt hook parses the centres, and long numbers are slow to parse


def measure(encoder: Encoder) -> Baseline:
    english, spanish, chinese = (encoder.embed(notes) for notes in zip(*_NOTES, strict=True))
    return Baseline(
        centres=[
            notes.mean(axis=0, dtype=float).round(_DIGITS).tolist() for notes in (english, spanish, chinese)
        ],
        reads_cjk=bool(np.sum(english * chinese, axis=1).mean() > _SAME_MEANING),
    )

"""The sentence model. Importing this module loads numpy, so no hook that a user waits for may do so."""

import hashlib
import json
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from afterword.errors import ConfigError
from afterword.store.semantic.index import Baseline
from afterword.store.semantic.models import TOKENIZER, weights_in
from afterword.text.clean import one_line, shorten

_MOST_TOKENS = 128
_BATCH_TOKENS = 2_048


Floats = NDArray[np.float32]
Network = Callable[[NDArray[np.int64]], Floats]

_TYPES = {"F32": np.float32, "F16": np.float16}

# For the baseline: the same notes in English, Spanish and Chinese.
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


class Encoder:
    """Safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        weights = weights_in(folder)
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
            self._network = _onnx(weights) if weights.suffix == ".onnx" else Bert(weights)
            self.embed(["a first run shows whether the files fit together"])
        except Exception as error:  # neither library has a base class for its errors
            cause = shorten(one_line(str(error)), 200).rstrip(".")
            raise ConfigError(
                f"{folder} does not hold a sentence model that can run: {cause}. Fetch the model again."
            ) from None
        #: Vectors can be compared only if the same model made them.
        self.identity = _digest(weights, folder / TOKENIZER)

    def embed(self, texts: Sequence[str]) -> Floats:
        """One vector of length 1 for each text."""
        vectors = self.pooled([self.token_ids(text) for text in texts])
        unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    def token_ids(self, text: str) -> list[int]:
        """With the marks that open and close a text."""
        readable = text.encode("utf-8", "ignore").decode()
        return self._tokenizer.encode(readable, padding=None, truncation=Truncation(_MOST_TOKENS)).ids

    def pooled(self, texts: Sequence[Sequence[int]]) -> Floats:
        """The mean of each text's token states. Texts of one length run together, with no padding."""
        rows: dict[int, Floats] = {}
        by_length = sorted(range(len(texts)), key=lambda place: len(texts[place]))
        for length, group in groupby(by_length, key=lambda place: len(texts[place])):
            places, size = list(group), _BATCH_TOKENS // length
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                states = self._network(np.array([texts[place] for place in batch], dtype=np.int64))
                rows.update(zip(batch, states.mean(axis=1), strict=True))
        return np.stack([rows[place] for place in range(len(texts))])


def measure_baseline(encoder: Encoder) -> Baseline:
    """Measure what the model makes of notes that have nothing to do with a prompt.

    Models differ in the cosine that they give to unrelated texts, and an English model finds any two Spanish
    texts alike. Knowing that level lets one threshold serve every model and language.
    """
    english, spanish, chinese = (encoder.embed(notes) for notes in zip(*_NOTES, strict=True))
    return Baseline(
        centres=[
            notes.mean(axis=0, dtype=float).round(_DIGITS).tolist() for notes in (english, spanish, chinese)
        ],
        reads_cjk=bool(np.sum(english * chinese, axis=1).mean() > _SAME_MEANING),
    )


def _onnx(weights: Path) -> Network:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors come back as exceptions too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def run(ids: NDArray[np.int64]) -> Floats:
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: Floats = session.run(None, {entry.name: known[entry.name] for entry in session.get_inputs()})[
            0
        ]
        return states

    return run


def _digest(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class Bert:
    """Runs a BERT encoder from its safetensors weights, for models that come without an ONNX export."""

    def __init__(self, weights: Path) -> None:
        config = json.loads(weights.with_name("config.json").read_text(encoding="utf-8"))
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError("only a BERT model can run without an ONNX export")
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        self._weights = _read_tensors(weights)

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        """The last layer's state for each token, in a batch of texts of one length."""
        state = (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        state = self._normalize(state, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            attended = self._dense(self._attend(state, layer), f"{layer}.attention.output.dense")
            state = self._normalize(state + attended, f"{layer}.attention.output")
            inner = _gelu(self._dense(state, f"{layer}.intermediate.dense"))
            state = self._normalize(state + self._dense(inner, f"{layer}.output.dense"), f"{layer}.output")
        return state

    def _attend(self, state: Floats, layer: str) -> Floats:
        by_head = (*state.shape[:2], self._heads, -1)
        query, key, value = (
            self._dense(state, f"{layer}.attention.self.{part}").reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Floats = (shares / shares.sum(axis=-1, keepdims=True)) @ value
        return mixed.swapaxes(1, 2).reshape(state.shape)

    def _dense(self, state: Floats, name: str) -> Floats:
        flat = state.reshape(-1, state.shape[-1]) @ self._weights[f"{name}.weight"].T
        return (flat + self._weights[f"{name}.bias"]).reshape(*state.shape[:-1], -1)

    def _normalize(self, state: Floats, name: str) -> Floats:
        centred = state - state.mean(axis=-1, keepdims=True)
        scaled: Floats = centred / np.sqrt(state.var(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Floats) -> Floats:
    """The usual tanh approximation: numpy has no error function."""
    gate: Floats = np.tanh(0.7978845608 * (x + 0.044715 * x * x * x))
    return 0.5 * x * (1 + gate)


def _read_tensors(path: Path) -> dict[str, Floats]:
    """Map a safetensors file: the header's length, a JSON header, then the data."""
    raw = np.asarray(np.memmap(path, mode="r"))
    data_start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header: dict[str, Any] = json.loads(raw[8:data_start].tobytes())
    return {
        name.removeprefix("bert."): np.require(
            raw[data_start:][slice(*entry["data_offsets"])].view(_TYPES[entry["dtype"]]), np.float32, "A"
        ).reshape(entry["shape"])
        for name, entry in header.items()
        if entry.get("dtype") in _TYPES
    }

"""Tell what a prompt asks from what was pasted along with it."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise, takewhile
from math import log

from afterword.base.lean import NamedTuple, Protocol
from afterword.memory.store import TermStats
from afterword.text.prose import is_pasted
from afterword.text.stopwords import STOP_WORDS, signs, words_of
from afterword.text.terms import characters, fold, has_other_script, is_cjk, stem, terms

# Longer than this, prose is a pasted document: people ask at its start or its end.
_REQUEST_WORDS = 80
_PASSAGE_WORDS = 25
_WORD_EDGES = ".,;:!?¿¡()\"'`’“”"
_ONLY_ENGLISH = frozenset(("the", "and", "with", "this", "that", "how", "what", "why", "does", "you", "it"))
_TROUBLE = (
    "err",
    "fail",
    "exception",
    "fatal",
    "panic",
    "denied",
    "refused",
    "cannot",
    "not found",
    "错误",
    "失败",
)


class Query(NamedTuple):
    request: str
    """The words that the person typed."""
    pasted: list[str]
    """Logs, code and documents, in passages of about a line, without repeats."""


def parse(prompt: str) -> Query:
    """Split a prompt. People type before or after a paste, so sentences in the midst of one belong to it."""
    lines, pasted_lines = _unfence(prompt)
    start = len(lines) if len(lines) == 1 else _typed_run(lines, expected=True)
    end = len(lines) - _typed_run(lines[start:][::-1], expected=not start)
    typed = [line.split() for line in lines[:start] + lines[end:]]
    pasted_lines += lines[start:end]
    request = [word for line in typed for word in line]
    if len(request) > _REQUEST_WORDS:
        pasted_lines += map(" ".join, typed)
        short_ends = [
            word for line in (typed[0], typed[-1]) if len(line) <= _REQUEST_WORDS / 2 for word in line
        ]
        request = short_ends or request[:_PASSAGE_WORDS] + request[-_PASSAGE_WORDS:]
    passages = [passage for line in dict.fromkeys(pasted_lines) for passage in _passages(line.split())]
    return Query(" ".join(request), passages)


def prompt_terms(text: str) -> list[str]:
    """The terms to search by. Another language's stop words are loaded only for a text that shows it."""
    if not _may_be_foreign(text):
        return terms(text)
    from afterword.text.languages import subject_terms

    return subject_terms(text)


def reports_error(passage: str) -> bool:
    """True for the kind of line for whose sake a log gets pasted."""
    return any(map(passage.lower().__contains__, _TROUBLE))


def _may_be_foreign(text: str) -> bool:
    words = set(words_of(text))
    return (
        len(words & signs()) > len(words & _ONLY_ENGLISH)
        or has_other_script(text)
        or (not text.isascii() and any("ぁ" <= char <= "ゖ" or "가" <= char <= "힣" for char in set(text)))
    )


def _unfence(prompt: str) -> tuple[list[str], list[str]]:
    """The lines outside code fences and those inside, without the blank ones."""
    outside: list[str] = []
    inside: list[str] = []
    fenced = False
    for line in prompt.strip().splitlines():
        if line.lstrip().startswith("```") and line.count("```") == 1:
            fenced = not fenced
        elif line.strip():
            (inside if fenced else outside).append(line)
    return outside, inside


def _typed_run(lines: list[str], *, expected: bool) -> int:
    """How many of the first lines read like sentences. `expected`: no request has been found yet."""
    typed = (_is_typed(line, lenient=expected and at == 0) for at, line in enumerate(lines))
    return sum(takewhile(bool, typed))


def _passages(words: list[str]) -> list[str]:
    return [" ".join(words[start : start + _PASSAGE_WORDS]) for start in range(0, len(words), _PASSAGE_WORDS)]


def _is_typed(line: str, *, lenient: bool) -> bool:
    """True for a line that reads like a sentence."""
    words = line.split()
    if is_pasted(line):
        return False
    if is_cjk(line[0]) or (lenient and has_other_script(line[0])):  # vowel signs do not count as letters
        return True
    if not lenient and any(word.endswith(":") for word in words[:-1]):
        return False
    plain = list(filter(str.isalpha, (word.strip(_WORD_EDGES).replace("'", "") for word in words)))
    if lenient:
        return len(plain) >= 0.5 * len(words)
    if words[-1].endswith("?") or (len(plain) == len(words) > 1 and words[0].islower()):
        return True
    return len(plain) >= 0.75 * len(words) and sum(fold(word) in STOP_WORDS for word in plain) >= 0.25 * len(
        words
    )


# What the service and retrieval need from recall by meaning, whichever model and store provide it.


class Meaning(Protocol):
    def closeness(self, spaces: Sequence[str], query: Query, numbers: Sequence[int]) -> dict[int, float]:
        """How close in meaning the query is to its nearest memories in `spaces`, and to those in `numbers`.

        Each value is a cosine, less what an unrelated note would get. Keys are row numbers.
        A memory that has no vector yet is left out.
        """

    def refresh(self) -> None:
        """Embed what has been written since the last call. Runs the model, so hooks never call it."""

    def erase(self, numbers: Sequence[int]) -> None:
        """Delete the vectors of these rows."""


# What recall knows of programmers' words before it has seen a store: which say little.
# The tables hold plain folded words, so that they are easy to edit. Stemming them all would cost a hook
# several milliseconds, so a look-up stems only the few words that begin like the term.

# Words for asking and telling: they fit a request on any subject.
_BLAND = """
    able actually add ask back bad best better big bit break bring broke broken call case change check clean
    code come correct create current day differ difference different directly easy edit end error example
    exist explain fail failure file find fine first fix follow found full function give go goes going good
    handle happen help implement inside issue keep know last leave left like line little live long look lot
    made make mean method missing move name need new next number old open part pass people place point
    problem project put quick read real reason remind remove replace result return review right run said say
    second see seem set show simple single small sort start stay stop stuff sure take tell thing think three
    time today top try turn two update user value want way well work write wrong yesterday src lib app main
    index true false null none const var def fn func self int str js ts py rs md com www
    abre abrir actualiza agrega anade aparece archivo arregla ayer ayuda bien borra cambia cambio caso
    codigo corrige cosa crea dame deja dejo dia dice diferencia dime dos ejemplo escribe existe
    explica explicame falla fallo falta fichero forma funcion funciona hoy implementa linea llama lleva mal
    mejor mete metodo mira modifica muestra mueve necesito nombre nueva numero parte pasa pon pone poner
    primer problema proyecto queda quita resultado revisa sale tiempo ultima usuario valor va van ver vive
    代码 文件 函数 方法 问题 修改 改成 改为 添加 增加 新增 加个 加一 写个 写一 实现 解释 处理 报错 错误 失败
    用户 项目 功能 直接 结果 返回 调用 运行 执行 出现 导致 支持 名字 一次 两个 几个 多少 今天 昨天 意思 逻辑
    内容 检查 更新
"""
# Words that turn up in every codebase: they point to a subject, but seldom settle it.
_COMMON = """
    access account action allow api application argument array attribute automatic base behavior block body
    box branch bug build button class click client column command comment component config console content
    context control copy count custom data date debug default define delete description detail dev directory
    display doc document element empty enable endpoint entry event exception exit expect export feature
    field filter flag folder form format generate group header helper home host hour http https id import
    include info input install instance interface internal item job key label level library limit link list
    load local log logic loop manage map match max message min minute mode model module month node note
    object option order output package page parameter parse path pattern print process production property
    public push query raw record refactor reference rename repo report repository request require resource
    response root row rule save screen script search select send server service setting share size source
    standard state status step store string structure style support switch system tab table target task team
    test text title tool total type unit url util variable version view warning web week window word year
    accept active appear apply area assume avoid begin bottom calculate carry cause choose clear close
    collect combine compare complete consider contain continue convert cover decide declare depend describe
    detect direct draw early effect enough ensure enter equal evaluate exact expand extra extract fall far
    final finish fit free front grow half hand hard height high hit hold identify ignore improve increase
    initial insert large late later lead length less low mark matter middle near nest normal notice ordinary
    outside pair part pick piece plain plan possible prefer present prevent previous produce proper provide
    pull range reach ready receive recent reduce regular remain represent rest reuse safe separate short
    side similar skip special specific split stable suggest touch treat understand unique usual wait watch
    whole wide width
    aplicacion boton busca campo carga carpeta clase clave cliente columna comando comentario componente
    configuracion consulta cuenta dato defecto devuelve directorio ejecuta elimina entrada envia equipo
    estado fecha fila filtro formato genera guarda hora lista listado llega mensaje mes modelo modo modulo
    objeto opcion ordena pagina pantalla parametro permite peticion proceso prueba recibe registro renombra
    repositorio respuesta ruta semana servicio servidor sistema tabla tarea texto tipo titulo vista acaba
    agrupa alto ancho anterior aplica bajo calcula cierra compara completo comprueba contiene convierte
    corto detecta elige empieza espera evita igual incluye indica inicial lado largo lee maneja marca medio
    mismo pequeno pide pie principal propio resto separa sigue siguiente termina toca trae unico vuelve
    数据 接口 页面 请求 字段 配置 设置 服务 参数 变量 类型 列表 组件 模块 目录 默认 显示 生成 删除 创建 时间
    信息 状态 系统 本地 按钮 查询 测试 版本 格式 命令 脚本 任务 模型 记录 获取 保存 加载 注释 仓库 模式 对象
    字符 符串 统一 自动 工具 地址 算法 计算 转换 区分 判断 选择 打开 关闭 开始 结束 完成 包含 存在 相同 不同
    当前 原来 正常 全部 部分 位置 长度 数量 名称 标题 文字 方式 机制 情况 原因 提示 输入 输出 读取 写入 发送
    操作 管理 定义 数组 循环
"""


@lru_cache(maxsize=4_096)
def specificity(term: str) -> float:
    """How well a term names a subject. A word that is on neither list gives 1."""
    if len(term) == 1:
        return 0.25 if term.isascii() else 0.07
    return 0.25 if _forms(_BLAND, term) else 0.6 if _forms(_COMMON, term) else 1.0


def is_bland(term: str) -> bool:
    return specificity(term) <= 0.25


def _forms(table: str, term: str) -> list[str]:
    """The table's words whose stem is `term`."""
    words = _sorted_words(table)
    opening = term.removesuffix("i") if len(term) > 3 else term  # "retri" comes from "retry"
    start = bisect_left(words, opening)
    end = bisect_left(words, opening + "~", start) if len(term) > 2 else start + 1
    return [word for word in words[start:end] if stem(word) == term]


@cache
def _sorted_words(table: str) -> list[str]:
    return sorted(table.split())


# A prompt as ranking sees it: terms, and what each is worth in this store.

_MOST_REQUEST_TERMS = 100
_MOST_PASTED_TERMS = 200
_MOST_ERRORS, _MOST_OTHERS = 16, 10  # passages
# In a paste of more lines than this, those that report no trouble count for less and less.
_SHORT_LOG = 15
# Rarity is reckoned as if there were this many more memories, so that it has a meaning in a store of one.
_UNSEEN_MEMORIES = 100
# A word that every memory holds keeps this much of its worth: a store may well be about one thing.
_LEAST_RARITY = 0.35


class Wording(NamedTuple):
    """A prompt, cut into terms."""

    request: list[str]
    """The terms that the person typed, in order and without repeats."""
    request_pairs: set[tuple[str, str]]
    pasted: list[str]
    """The other terms of what was pasted."""
    lines: list[list[str]]
    """The terms of each pasted passage, those that report an error first."""
    errors: int
    """How many of them do."""
    fading: float
    """What a term of the other passages counts for."""


class Question(NamedTuple):
    request: list[str]
    passages: dict[str, list[int]]
    """For a pasted term that the store holds, the passages where it occurs."""
    request_pairs: set[tuple[str, str]]
    pasted_pairs: set[tuple[str, str]]
    weights: dict[str, float]
    """What sharing each of these terms is worth: about 1 for a specific word that one memory holds."""
    request_weight: float
    pasted_words: int
    """How many different words were pasted. Numbers and ids do not count: they seldom match by chance."""
    stats: TermStats


def cut(query: Query) -> Wording:
    typed = _ends(prompt_terms(query.request), _MOST_REQUEST_TERMS)
    words = list(dict.fromkeys(typed))
    # A search for a word or two means those words, not others that share a character with them.
    request = list(dict.fromkeys(words + characters(words))) if len(words) > 3 else words
    errors, others = _errors_and_others(query.pasted)
    lines = [prompt_terms(passage) for passage in errors + others]
    pasted = _ends([term for term in dict.fromkeys(chain(*lines)) if term not in request], _MOST_PASTED_TERMS)
    fading = _SHORT_LOG / max(_SHORT_LOG, len(query.pasted))
    return Wording(request, set(pairwise(typed)), pasted, lines, len(errors), fading)


def weigh(wording: Wording, stats: TermStats) -> Question:
    passages: dict[str, list[int]] = {term: [] for term in wording.pasted if term in stats.frequency}
    for number, line in enumerate(wording.lines):
        for term in passages.keys() & line:
            passages[term].append(number)
    weights = {
        term: _weight(term, stats) * (1 if where[0] < wording.errors else wording.fading)
        for term, where in passages.items()
    }
    weights |= {term: _weight(term, stats) for term in wording.request}
    return Question(
        wording.request,
        passages,
        wording.request_pairs,
        pasted_pairs={pair for line in wording.lines for pair in pairwise(line)},
        weights=weights,
        request_weight=sum(weights[term] for term in wording.request),
        pasted_words=sum(term.isalpha() or not term.isascii() for term in wording.pasted),
        stats=stats,
    )


def _errors_and_others(passages: list[str]) -> tuple[list[str], list[str]]:
    """The passages that report an error, and the rest. Of many, only the first and the last of each sort."""
    errors: list[str] = []
    others: list[str] = []
    for passage in passages:
        (errors if reports_error(passage) else others).append(passage)
    return _ends(errors, _MOST_ERRORS), _ends(others, _MOST_OTHERS)


def _weight(term: str, stats: TermStats) -> float:
    memories = stats.memories + _UNSEEN_MEMORIES
    rarity = 1 - log(max(1, stats.frequency.get(term, 0))) / log(memories)
    return specificity(term) * (_LEAST_RARITY + (1 - _LEAST_RARITY) * rarity)


def _ends(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else items[: most // 2] + items[-(most // 2) :]

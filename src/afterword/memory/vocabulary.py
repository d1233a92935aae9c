"""What recall knows of programmers' words before it has seen a store: which say little.

The tables hold plain folded words, so that they are easy to edit. Stemming them all would cost a hook
several milliseconds, so a look-up stems only the few words that begin like the term.
"""

from functools import lru_cache

from afterword.text.terms import stem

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
    """Rate how well a term names a subject. A word that is on neither list gives 1."""
    if len(term) == 1:
        return 0.25 if term.isascii() else 0.07
    return 0.25 if _forms(_BLAND, term) else 0.6 if _forms(_COMMON, term) else 1.0


def is_bland(term: str) -> bool:
    return specificity(term) <= 0.25


def _forms(table: str, term: str) -> list[str]:
    """Find the table's words whose stem is `term`."""
    opening = term.removesuffix("i") if len(term) > 3 else term  # "retri" comes from "retry"
    endings = (rest.partition(" ")[0].rstrip() for rest in table.split(f" {opening}")[1:])
    return [opening + ending for ending in endings if stem(opening + ending) == term]

"""The vocabulary of `claims`: words that give a note its form, and values that rival each other."""

# Each marker with its phrases in English and Spanish, folded and without apostrophes.
MARKERS = {
    "NOT": """
        not | no | never | dont | doesnt | isnt | arent | cant | cannot | mustnt | shouldnt | wont | avoid
        nobody | no one | nothing | forbidden | banned | prohibited | without | nunca | jamas | evita
        evitar | prohibido | prohibida | prohibidos | nadie | sin
    """,
    "GONE": """
        no longer | we stopped | stopped using | stop using | we dropped | weve dropped | we have dropped
        we removed | we retired | we abandoned | we ditched | we decommissioned | got rid of | gave up on
        moved off | migrated off | ya no | dejamos de | dejado de | dejo de | deja de | eliminamos
        quitamos | abandonamos | retiramos
    """,
    "ANYMORE": "anymore | any more | any longer",
    "INSTEAD": "instead of | rather than | in place of | en vez de | en lugar de",
    "SWITCH": """
        were switching | we are switching
        switched | moved | migrated | changed | renamed | upgraded | downgraded | bumped | raised | lowered
        increased | reduced | decreased | went | cambiamos | migramos | pasamos | movimos | subimos
        bajamos | cambiado | migrado | pasado | movido | paso | migro | movio | mudo | renombramos
        actualizamos
    """,
    "REPLACE": """
        replaced | swapped | superseded | reemplazamos | sustituimos | reemplazado | sustituido
    """,
    "REPLACES": "replaces | supersedes | reemplaza a | sustituye a | reemplazo a | sustituyo a",
    "NOW": """
        now | from now on | these days | going forward | nowadays | ahora | a partir de ahora | desde ahora
    """,
    "HEDGE": """
        might | maybe | perhaps | could | would | plan | planning | plans | considering | consider
        considered | thinking | want to | hope | if | whether | tried | trying | evaluating | proposed
        havent | hasnt | didnt | yet | almost | once | until | temporarily | next quarter | next year
        next month | soon | quiza | quizas | tal vez | podriamos | planeamos | vamos a | queremos | si
        probamos | todavia no | aun no
    """,
    "WILL": "will",
    "FORMERLY": "used to | previously | formerly | originally | solia | soliamos | usabamos | usaba",
    "PAST": "was | were | had | failed | broke | crashed | fixed | caused | era | fallo | fallaba",
    "USE": """
        use | uses | used | using | prefer | prefers | preferred | chose | picked | adopted | usa | usan
        usamos | usar | uses | utiliza | utilizan | utilizamos | utilizar | prefiero | preferimos | elegimos
    """,
    "BE": """
        is | are | be | been | equals | defaults | set | pinned | capped | limited | es | son | esta | estan
        ser | sea
    """,
    "DO": """
        run | runs | running | live | lives | stored | store | stores | kept | keep | keeps | hosted | host
        go | goes | happen | happens | listen | listens | written | write | done | handled | managed
        located | sent | send | sends | served | sits | takes | take | made | put | saved | based | target
        targets | scheduled | held | starts | get | gets | corre | corren | vive | viven | guarda | guardan
        guardamos | ejecuta | ejecutan | ejecutar | ejecutes | escucha | va | van | hace | hacen | hacemos
        hagas | haz | escribe | escriben | aloja | alojado | envia | envian | gestiona | gestionan
    """,
    "OWN": """
        owns | leads | maintains | is responsible for | is in charge of | mantiene | lidera | se encarga de
    """,
    "ADD": """
        also | too | as well | supports | support | includes | include | contains | accepts | exposes | has
        have | needs | need | requires | require | provides | depends | calls | can | may | tambien
        soporta | admite | incluye | contiene | acepta | tiene | tienen | necesita | necesitan | requiere
        puede
    """,
    "WITH": """
        on | in | at | with | via | through | under | as | into | onto | inside | every | en | con
        mediante | como | cada
    """,
    "BY": "by | por",
    "FOR": """
        for | when | whenever | during | while | unless | except | before | after | para | cuando | durante
        salvo | excepto | antes de | despues de
    """,
    "FROM": "from | away from | desde",
    "OF": "of | de | del",
    "TO": "to | over to | back to | hacia | al",
    "AND": "and | or | y | o",
    "THE": "the | our | my | el | la | los | las | nuestro | nuestra",
    "WE": "we | weve | i | it | they | nosotros",
    "BREAK": "but | however | whereas | pero | sino",
    "WHY": """
        because | since | so | which | otherwise | due to | porque | ya que | asi que | pues | last week
        last month | last sprint | last year | last quarter | this week | this month | today | in january
        in february | in march | in april | in may | in june | in july | in august | in september
        in october | in november | in december | yesterday | as of | la semana pasada | el mes pasado | ayer
    """,
    "SKIP": """
        always | must | should | only | all | any | please | still | currently | by default | directly
        just | per | allowed | permitted | fine | ok | okay | team | project | repo | repository | codebase
        here | everywhere | has been | have been | siempre | debe | deben | solo | se | hemos | ha | han
        hay que | proyecto | equipo | permitido | por defecto | version | versions | manager | management
        tool | runner | provider | library | gestor | herramienta | at most | at least | up to | again
    """,
}

# Checked in this order, so that "不再" is not read as "不".
CHINESE = {
    "no longer": "不再",
    "instead of": "而不是 而非",
    "switched to": "迁移到 切换到 改为 改成 换成 改用 改到",
    "never use": "不要使用 不要用 不使用 不用",
    "never": "不要 禁止 不能 不得 不允许 不可以",
    "use": "使用 采用",
    "might": "可能 计划 考虑 打算 如果 还没",
    "we": "我们",
    "now": "现在",
    "from": "从",
    "because": "因为",
    "is": "是",
    "runs on": "运行在 部署在 存放在 保存在 放在",
    "must": "必须 已经 可以 允许 统一 一律",
    ",": "，",
    ";": "。 ；",
}

SPANISH_SIGNS = "el la los las de del en que se para con por es una ya ahora hemos"

# The second word of each pair is the first, negated.
OPPOSITES = """
    enabled:disabled enable:disable required:optional mandatory:optional public:private mutable:immutable
    activado:desactivado activada:desactivada habilitado:deshabilitado obligatorio:opcional
    obligatoria:opcional
"""

SYNONYMS = """
    production:prod production:produccion database:db database:datos postgres:postgresql kubernetes:k8s
    development:dev development:desarrollo dependency:package dependency:packages dependency:deps
    docs:documentation config:configuration maximum:max minimum:min directory:folder required:mandatory
    build:built indent:indentation deploy:deployment deploy:deployments deploy:despliegues
    deploy:desplegamos 2:two 3:three 4:four 5:five 6:six 7:seven 8:eight 9:nine 10:ten 1:one 2:dos 3:tres
    4:cuatro 5:cinco
"""

# What a note is limited to: notes that differ in one of these are neighbours.
SETTINGS = """
    staging production development local locally preview sandbox qa legacy old windows linux macos ios
    android frontend backend mobile antiguo
"""

UNITS = {
    "time": """
        ms millisecond milliseconds s sec second seconds min minute minutes h hour hours day days week weeks
        month months year years segundo segundos minuto minutos hora horas dia dias semana semanas mes meses
    """,
    "size": "kb mb gb tb kib mib gib bytes",
}

# One choice from a line normally rules out the others. The first word names what they are for.
RIVALS = """
    dependency+install+javascript+node npm pnpm yarn bun
    dependency+install+python pip poetry uv pipenv conda pdm
    database postgres mysql mariadb sqlite mongodb dynamodb oracle cockroachdb
    cache+caching redis memcached valkey
    ci+pipeline+build+server jenkins buildkite circleci travis teamcity drone github gitlab bitbucket
    cloud+deploy aws gcp azure heroku vercel netlify cloudflare hetzner digitalocean
    test jest vitest mocha jasmine
    test pytest unittest nose
    test cypress playwright selenium puppeteer
    lint+linter+format+formatter ruff flake8 pylint black yapf
    lint+linter+format+formatter eslint biome prettier
    build+bundle+bundler webpack vite rollup esbuild parcel
    build maven gradle bazel
    framework react vue svelte angular
    framework django flask fastapi
    queue kafka rabbitmq sqs nats
    infrastructure terraform pulumi cloudformation
    api rest graphql grpc soap
    format json yaml toml xml protobuf
    language python java rust typescript javascript kotlin ruby php
    language english spanish french german ingles espanol
    ticket+issue+track jira linear trello asana
    monitoring datadog grafana splunk prometheus
    indent tabs spaces tabuladores espacios
    naming camelcase snake_case kebab-case pascalcase
    quotes single double simples dobles
    merge squash rebase
    branch main master develop trunk
    day monday tuesday wednesday thursday friday saturday sunday
    day lunes martes miercoles jueves viernes sabado domingo
    frequency hourly daily nightly weekly monthly quarterly yearly
    mode manually automatically manual automatic manualmente automaticamente
"""

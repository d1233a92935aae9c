"""Words that programmers use for the same thing, in English, Spanish and Chinese: one group a line.

Words are folded, and a Chinese word has two characters, as in the index. A group names one general idea of
software work. What belongs to a single project goes in a memory's cues.
"""

SYNONYMS = """
    release publish ship lanzar lanzamiento 发布 发版 上线
    deploy rollout ship desplegar despliegue despliega 部署 上线
    production prod produccion 生产 线上
    staging preproduction preproduccion 预发 灰度
    rollback revert undo revertir deshacer 回滚 回退 撤销
    commit commitea 提交
    branch rama 分支
    merge rebase squash fusionar 合并
    pr mr
    ci pipeline workflow 流水
    build compile compilar compilacion 编译 构建 打包
    dependency dep package library lib dependencia paquete libreria biblioteca 依赖
    install instalar 安装
    upgrade bump 升级
    test spec prueba 测试 单测 用例
    flaky intermittent random sometimes occasionally intermitente aleatorio 偶尔 偶发 随机
    mock stub fake simular 模拟
    fixture seed factory semilla
    lint linter formatter
    doc documentation documentacion 文档
    config configuration setting configuracion ajuste 配置
    env environment entorno 环境
    flag toggle 开关
    db database sql 据库
    migration schema alter column migracion esquema columna 迁移
    column field columna campo 字段
    table tabla
    query consulta 查询
    index indice 索引
    transaction atomic transaccion atomico 事务 原子
    lock deadlock mutex bloqueo 死锁 加锁
    concurrent parallel race simultaneous concurrente paralelo simultaneo 并发 并行 同时
    cache caching 缓存
    stale outdated obsolete obsoleto desactualizado viejo antiguo 过期 失效
    expire expiry ttl caducar expirar vencer 过期 到期
    delete remove erase purge eliminar borrar 删除 删掉 清理 注销
    duplicate twice double dedupe idempotent duplicado doble repetido 重复 两次 两遍 幂等
    backup dump restore respaldo 备份
    paginate paging pagination cursor paginacion paginar 分页 翻页
    sort ordering ordenar 排序
    search buscar busqueda buscador 搜索 检索
    save store persist guardar almacenar 保存 存储
    upload attachment subir subida adjunto adjuntar 上传 附件
    download export descargar descarga exportar 下载 导出
    excel xlsx spreadsheet csv
    image photo picture thumbnail avatar png jpeg jpg imagen foto 图片 照片 头像
    endpoint route api ruta 接口 路由
    request peticion solicitud 请求
    response respuesta 响应
    retry backoff reintento reintentar 重试
    timeout deadline 超时
    throttle ratelimit 429 quota 限流
    webhook callback 回调
    queue worker background cola 队列 异步
    cron schedule nightly daily periodic programada diario 定时 每天 凌晨
    email mail smtp correo 邮件 邮箱
    notification notify push alert notificacion aviso alerta 通知 推送 告警
    sms phone telefono celular 短信
    auth authentication login signin session logout sesion autenticacion 登录 登陆 会话 认证 鉴权
    permission role authorization admin 403 permiso rol administrador 权限 角色
    secret credential password token apikey secreto credencial contrasena 密钥 密码 凭证 令牌
    encrypt cipher cifrar encriptar 加密
    tls ssl certificate cert certificado 证书
    privacy pii personal gdpr sensitive redact privacidad sensible 隐私 敏感 脱敏
    tenant organization org inquilino 租户
    customer client cliente 客户
    log logger print println printf traza 日志 打印
    metric monitoring telemetry analytics tracking metrica analitica 监控 指标 埋点
    crash panic segfault abort 崩溃 闪退 挂掉
    exception throw raise excepcion 异常
    slow latency performance sluggish faster speed lag lento lentitud rendimiento tarda
    slow lento 很慢 太慢 变慢 性能 耗时 延迟
    hang freeze froze frozen stuck stall unresponsive cuelga colgado congela 卡住 卡死 卡顿 阻塞
    memory ram oom leak heap memoria fuga 内存 泄漏 泄露
    disk space storage disco espacio 磁盘 空间
    large huge big size grande enorme tamano pesa 大小 太大
    mb megabyte mega gb gigabyte
    limit maximum max cap limite maximo 上限 限制 最大
    startup boot launch arranque arrancar iniciar 启动
    restart reboot reiniciar 重启
    kill terminate cancel abort cancelar 取消 终止
    timezone utc dst tz huso 时区
    timestamp datetime date fecha 日期 间戳
    money price amount currency cent dollar euro dinero precio monto moneda centavo centimo 金额 价格 单价
    payment pay charge billing checkout pago pagar cobro cobrar 支付 付款 扣费 计费 扣款
    invoice receipt factura recibo 发票 账单
    refund reembolso devolucion 退款 退回
    round decimal float precision redondeo redondear 精度 小数 浮点
    order pedido 订单
    stock inventory inventario existencias 库存
    i18n translation translate locale localization language traduccion traducir idioma 翻译 国际 文案 语言
    unicode utf8 encoding charset accent emoji multibyte acento tilde codificacion 编码 乱码
    accessibility a11y aria wcag voiceover talkback accesibilidad 障碍
    color colour theme palette hex tema 颜色 主题 配色
    dark oscuro 深色 暗色
    css style stylesheet estilo 样式
    font typography fuente tipografia 字体
    icon svg icono 图标
    dialog modal popup dialogo 弹窗 弹框
    toast snackbar banner
    form formulario 表单
    validate validar 校验 验证
    button boton 按钮
    screen page pantalla 页面 界面
    frontend ui 前端
    backend server servidor 后端
    mobile phone tablet movil tableta 手机 移动
    ios iphone ipad safari
    browser chrome firefox navegador 浏览
    shortcut hotkey keybinding keyboard atajo teclado 快捷 键盘
    navigation navigate router navegacion 导航 跳转
    scroll desplazamiento 滚动
    offline connectivity network conexion 离线 断网 网络
    sync synchronize sincronizar 同步
    refresh reload recargar refrescar 刷新
    blank empty vacio blanco 空白 白屏
    truncate cut clipped overflow truncar cortado 截断 溢出
    missing lost vanish disappear drop perder pierde desaparece 丢失 丢掉 不见
    serialize marshal unmarshal json serializar 序列
    docker container dockerfile contenedor 容器 镜像
    kubernetes k8s pod helm kubectl
    postgres postgresql psql pg
    javascript js
    typescript ts tsx
    python py
    mac macos osx darwin
    repo repository repositorio 仓库
    folder directory dir carpeta directorio 目录
    port puerto 端口
    proxy nginx 代理
    replica instance cluster instancia 实例 节点 集群
    batch bulk lote masivo 批量
    report dashboard statistics informe reporte estadistica 报表 统计
    deprecated legacy obsoleto heredado 废弃 弃用
    naming convention nomenclatura convencion 命名
    owner maintainer contact responsable 负责
    signup register registration registrar 注册
    id uuid identifier identificador 主键
    changelog changeset
    lockfile pinned
    codegen regenerate generated regenerar
    e2e playwright cypress selenium
    snapshot golden screenshot
    coverage cobertura 覆盖
    benchmark profile profiling 压测
    thread goroutine coroutine hilo 线程 协程
    async await asynchronous asincrono 异步
    connection pool conexion 连接
    websocket socket realtime sse 实时
    stream chunked 流式
    reconnect disconnect reconectar desconectar 重连 断开 掉线
    grpc protobuf proto rpc
    openapi swagger
    cors origin 跨域
    csrf xss injection sanitize escape 注入 转义
    vulnerability cve security vulnerabilidad seguridad 漏洞 安全
    signature hmac signing firma 签名 验签
    oauth sso oidc saml
    audit auditoria 审计
    retention archive retencion archivar 归档 保留
    license licence gpl licencia 许可
    cost budget expensive spend coste costo presupuesto 成本 预算 费用
    subscription premium paid suscripcion 订阅 会员
    discount coupon promo descuento cupon 优惠 折扣
    tax vat iva impuesto
    cart basket carrito 购物
    booking reservation appointment reserva cita 预约 预订
    shipping shipment delivery envio entrega 物流 配送 发货
    pdf printable
    chart graph plot grafico grafica 图表
    video playback player reproductor 视频 播放
    audio sound sonido 音频 声音
    gps location coordinate latitude ubicacion coordenada 定位 坐标
    battery drain bateria 电量 耗电
    bluetooth ble 蓝牙
    camera camara 相机
    rotate orientation landscape portrait girar 横屏 旋转
    animation transition animacion 动画
    responsive breakpoint viewport 适配
    spacing padding margin espaciado margen 间距 边距
    render rerender repaint renderizar 渲染
    hydration ssr prerender
    seo sitemap crawler 爬虫
    bundle chunk webpack vite 分包 体积
    lazy diferido perezoso
    debounce keystroke 防抖
    stutter jank choppy laggy fps tirones 卡顿 掉帧
    redirect redirigir redireccion
    terraform infrastructure infra infraestructura
    s3 bucket blob oss
    iam rbac privilege privilegio
    dns domain hostname dominio 域名
    autoscale scaling escalar 扩容
    healthcheck probe readiness liveness 探针 健康
    oncall incident outage pager runbook guardia incidente 值班 故障 事故
    kafka broker consumer 消息
    backfill reprocess rerun replay reprocesar 回填 重跑 补数
    partition shard particion 分区 分片 分表
    dataset corpus 样本
    train finetune entrenar entrenamiento 训练
    gpu cuda vram 显存 显卡
    reproducible deterministic seed determinista 复现
    notebook jupyter ipynb
    compress gzip zip comprimir 压缩
    windows win32 powershell
    compatibility compatible backward breaking compatibilidad 兼容
    firmware ota 固件
    interrupt isr irq 中断
    overwrite clobber sobrescribir 覆盖
    corrupt damaged garbled corrupto 损坏
    approve approval signoff aprobar aprobacion 审批 审核
"""

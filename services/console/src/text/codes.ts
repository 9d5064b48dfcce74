import type { Schema } from "../api/client";
import type { Words } from "./t";

/** A code that the API gains fails the type check until it has its words. */
type For<Name extends keyof Schema> = Record<Schema[Name] & string, Words[string]>;

export const STATUSES: For<"Status"> = {
  waiting: ["Waiting", "等待中"],
  running: ["Running", "运行中"],
  succeeded: ["Succeeded", "成功"],
  failed: ["Failed", "失败"],
  timed_out: ["Timed out", "超时"],
  cancelled: ["Cancelled", "已取消"],
  lost: ["Lost", "已丢失"],
  skipped: ["Skipped", "已跳过"],
};

export const LOOKS: Words = { ...STATUSES, planned: ["Skipped as planned", "按计划跳过"] };

export const CAUSES: For<"Cause"> = {
  schedule: ["Schedule", "定时"],
  catch_up: ["Catch-up", "过期补偿"],
  backfill: ["Backfill", "补跑"],
  by_hand: ["By hand", "手动"],
  parent: ["Parent job", "父任务"],
  rerun: ["Rerun", "重新运行"],
  task: ["Task", "延时任务"],
};

export const TASK_STATUSES: For<"TaskStatus"> = {
  pending: ["Pending", "待触发"],
  fired: ["Fired", "已触发"],
  cancelled: ["Cancelled", "已取消"],
  unknown: ["Unknown", "未知"],
};

export const SOURCES: For<"ManagedBy"> = {
  code: ["Code", "代码"],
  withdrawn_code: ["Code, withdrawn", "代码（已撤回）"],
  files: ["Job files", "任务文件"],
  console: ["Console or API", "控制台或 API"],
};

export const RESOLUTIONS: Record<Schema["Resolution"]["kind"], Words[string]> = {
  mended: ["Mended", "已修复"],
  made_up: ["Made up for", "已弥补"],
  dismissed: ["Dismissed", "已忽略"],
};

/** Headlines for a request that failed. A run's reason needs none: the API words it. */
export const ERRORS: Words = {
  unreachable: ["jetjob does not answer", "无法连接到 jetjob"],
  unanswered: [
    "jetjob did not answer, so this may or may not have been done",
    "jetjob 没有应答，此操作可能已生效，也可能没有",
  ],
  console: ["The console has failed. Reload the page", "控制台出错，请刷新页面"],
  unauthorized: ["Log in first", "请先登录"],
  wrong_login: ["The login was refused", "登录失败，请检查所填内容"],
  no_role: ["You have no role here", "你在这里没有角色"],
  provider_unavailable: ["Single sign-on does not work now", "单点登录暂时不可用"],
  slow_down: ["Too many tries. Wait a little", "尝试次数过多，请稍后再试"],
  forbidden: ["Your role does not allow this", "你的角色无权进行此操作"],
  invalid: ["Check what you entered", "填写有误"],
  bad_parameter: ["Check the filters", "筛选条件有误"],
  bad_json: ["The request could not be read", "请求无法解析"],
  bad_body: ["The request did not arrive whole", "请求未完整送达"],
  too_large: ["The request is too large", "请求过大"],
  history_lost: ["NATS lost part of the record", "NATS 丢失了部分记录，可能已运行过"],
  job_not_found: ["There is no such job", "任务不存在"],
  run_not_found: ["No such run is kept", "运行记录不存在或已过保留期"],
  already_ran: ["This has already run, or is running", "已运行过，或正在运行"],
  already_fired: ["Too late, so nothing was changed", "为时已晚，延时任务已触发，未做任何更改"],
  task_not_found: ["There is no such task", "延时任务不存在"],
  task_cancelled: ["Someone has cancelled this task, so it was not moved", "此延时任务已被他人取消，未改期"],
  declared_in_code: ["This job can be changed only in its code", "此任务只能在代码中修改"],
  already_ended: ["The run has already ended", "运行已经结束"],
  not_a_tick: ["That is no due time of the job", "该时间不是此任务的触发时间"],
  not_due_yet: ["That tick is not due yet", "该次触发尚未到期"],
  too_many_ticks: ["The range has too many ticks", "范围内的触发次数过多"],
  index_behind: ["The admin could not tell whether it had run", "调度节点无法确定它是否已运行"],
  step_not_found: ["There is no such step", "步骤不存在"],
  wrong_state: ["This cannot be done now", "当前状态下无法进行此操作"],
  run_too_large: ["The run is at its limit", "该运行已达到上限"],
  output_not_a_list: ["The output must be a list", "输出必须是列表"],
  output_too_large: ["The output is too large", "输出过大"],
  app_not_found: ["There is no such app", "应用不存在"],
  executor_not_found: ["There is no such executor", "执行器不存在"],
  executor_offline: ["That executor is offline", "该执行器已离线"],
  version_not_found: ["That version is no longer kept", "该版本已不再保留"],
  user_not_found: ["There is no such user", "用户不存在"],
  token_not_found: ["There is no such token", "令牌不存在"],
  channel_not_found: ["There is no such channel", "告警渠道不存在"],
  calendar_not_found: ["There is no such calendar", "日历不存在"],
  pool_not_found: ["There is no such pool", "资源池不存在"],
  blackout_not_found: ["There is no such blackout", "封网窗口不存在"],
  in_use: ["This is still in use", "仍在使用中"],
  too_many_rules: ["There are too many of these", "数量已达上限"],
  name_taken: ["This name is taken", "名称已被占用"],
  not_unresolved: ["This is no unresolved failure", "这不是未解决的失败"],
  nothing_to_run: ["There is nothing to run", "没有可运行的内容"],
  ambiguous_id: ["Several runs have an ID that starts so", "多次运行的 ID 都以此开头"],
  too_many_waiting: ["Too many runs are waiting", "等待中的运行过多"],
  over_quota: ["The app is at its quota", "应用已达到配额上限"],
  still_running: ["An earlier run is still open", "上一次运行尚未结束"],
  last_administrator: ["The last administrator must stay", "必须保留最后一位管理员"],
  too_many_drains: ["Too many executors are drained", "已排空的执行器过多"],
  older_admins: ["Every admin must be upgraded first", "请先升级所有调度节点"],
  token_exists: ["A token has this name already", "已有同名令牌"],
  delivery_failed: ["The message was not delivered", "消息未送达"],
  revision_mismatch: [
    "Someone has just changed this. Look at it again, then try again",
    "刚被他人修改，请重新查看后再试",
  ],
  contended: ["Others are changing this too. Try again", "有其他修改同时进行，请重试"],
  idempotency_key_reused: ["This request was already sent in another form", "此请求已以不同内容发送过"],
  unavailable: ["jetjob cannot do this now. Try again soon", "服务暂时不可用，请稍后重试"],
  no_route: ["This admin does not know the request", "调度节点不支持此请求"],
};

export const GAPS: For<"GapCause"> = {
  job_paused: ["Paused", "已暂停"],
  app_paused: ["App paused", "应用已暂停"],
  deleted: ["Deleted", "已删除"],
  no_schedule: ["No schedule", "无调度"],
};

export const EXECUTOR_STATES: For<"ExecutorState"> = {
  online: ["Online", "在线"],
  draining: ["Draining", "排空中"],
  stopped: ["Stopped", "已停止"],
  offline: ["Offline", "离线"],
};

export const ROUTES: For<"Route"> = {
  queue: ["Queue", "队列抢占"],
  first: ["First", "第一个"],
  last: ["Last", "最后一个"],
  round: ["Round robin", "轮询"],
  random: ["Random", "随机"],
  consistent_hash: ["Consistent hash", "一致性哈希"],
  least_frequently_used: ["Least frequently used", "最不经常使用"],
  least_recently_used: ["Least recently used", "最近最久未使用"],
  failover: ["Failover", "故障转移"],
  busyover: ["Busyover", "忙碌转移"],
  sharding_broadcast: ["Sharding broadcast", "分片广播"],
};

export const ROUTE_HINTS: For<"Route"> = {
  queue: ["Whichever executor has a free slot and asks first.", "有空闲的执行器先到先得。"],
  first: ["The first online executor, by name.", "按名称排序的第一个在线执行器。"],
  last: ["The last online executor, by name.", "按名称排序的最后一个在线执行器。"],
  round: ["Each executor in turn.", "各执行器依次轮流。"],
  random: ["Any executor.", "任选一个执行器。"],
  consistent_hash: ["The same executor each time.", "每次都选同一个执行器。"],
  least_frequently_used: ["The one that this job has used least.", "此任务用得最少的执行器。"],
  least_recently_used: ["The one that this job has left unused longest.", "此任务最久没有用过的执行器。"],
  failover: ["The first online executor, by name.", "按名称排序的第一个在线执行器。"],
  busyover: ["The first that is not running this job.", "第一个没有在运行此任务的执行器。"],
  sharding_broadcast: ["The shards are spread over all executors.", "分片分散到所有执行器上。"],
};

export const OVERLAPS: For<"Overlap"> = {
  serial: ["Wait in turn (serial)", "排队等待（串行）"],
  discard_later: ["Skip the new run (discard later)", "丢弃后续调度"],
  cover_early: ["Cancel the earlier run (cover early)", "覆盖之前调度"],
  parallel: ["Run both at once (parallel)", "同时运行（并行）"],
};

export const MISFIRES: For<"Misfire"> = {
  fire_once: ["Run the latest one", "立即执行一次"],
  skip: ["Skip them all", "全部忽略"],
  fire_all: ["Run them all", "全部补跑"],
};

export const ON_HOLIDAYS: For<"OnHoliday"> = {
  skip: ["Skip it", "跳过"],
  next: ["Next business day", "顺延到下一个工作日"],
  previous: ["Previous business day", "提前到上一个工作日"],
  next_in_month: ["Next, within the month", "顺延，跨月则提前"],
};

export const HOLIDAY_RULES: For<"OnHoliday"> = {
  skip: ["Only on business days", "仅工作日"],
  next: ["A day off moves it to the next business day", "遇休息日顺延"],
  previous: ["A day off moves it to the business day before", "遇休息日提前"],
  next_in_month: ["A day off moves it on, or back if it would leave the month", "遇休息日顺延，跨月则提前"],
};

export const DAY_KINDS: Words = {
  worked: ["Business day", "工作日"],
  weekend: ["Weekend", "周末"],
  holiday: ["Holiday", "节假日"],
  extra: ["Worked weekend day", "调休上班"],
  uncovered: ["Not covered", "未覆盖"],
};

export const IN_BLACKOUTS: For<"InBlackout"> = {
  hold: ["Wait until it ends", "等到结束后运行"],
  skip: ["Are skipped", "跳过"],
};

export const DISCREPANCIES: For<"DiscrepancyKind"> = {
  not_fired: ["XXL-JOB did not fire", "XXL-JOB 没有触发"],
  not_delivered: ["XXL-JOB fired, and no executor took it", "XXL-JOB 已触发，但没有执行器接收"],
  fired_twice: ["XXL-JOB fired more than once", "XXL-JOB 触发了多次"],
  late: ["XXL-JOB fired late", "XXL-JOB 触发延迟"],
  no_tick: ["XXL-JOB fired, and jetjob had no tick in shadow", "XXL-JOB 已触发，但 jetjob 没有对应的影子触发"],
  other_work: ["XXL-JOB ran another handler or other params", "XXL-JOB 使用了不同的处理器或参数"],
};

export const PHASES: Words = {
  now: ["In force", "生效中"],
  planned: ["Planned", "未开始"],
  over: ["Over", "已结束"],
};

export const EXIT_CODES: For<"ExitCodes"> = {
  special: ["65 gives up, 75 asks to be tried later", "65 表示放弃，75 表示稍后再试"],
  plain: ["Any code but 0 is a failure", "除 0 以外都算失败"],
};

export const DISCONNECTS: For<"OnDisconnect"> = {
  continue: ["Go on working", "继续运行"],
  cancel: ["Stop the attempt", "停止运行"],
};

export const WHENS: For<"When"> = {
  succeeded: ["All before it succeeded", "前置步骤全部成功"],
  failed: ["One before it did not succeed", "有前置步骤未成功"],
  always: ["All before it ended, in any way", "前置步骤全部结束，不论结果"],
};

export const LANGUAGES: For<"Language"> = {
  shell: ["Shell", "Shell"],
  python: ["Python", "Python"],
  node: ["Node.js", "Node.js"],
  php: ["PHP", "PHP"],
  powershell: ["PowerShell", "PowerShell"],
  groovy: ["Groovy (XXL-JOB bridge)", "Groovy（XXL-JOB 桥接）"],
  python2: ["Python 2 (XXL-JOB bridge)", "Python 2（XXL-JOB 桥接）"],
};

export const ROLES: For<"Role"> = {
  viewer: ["Viewer", "只读"],
  operator: ["Operator", "运维"],
  editor: ["Editor", "编辑者"],
  admin: ["Admin", "管理员"],
};

export const ROLE_HINTS: For<"Role"> = {
  viewer: ["Reads jobs, runs, logs and executors.", "查看任务、运行记录、日志和执行器。"],
  operator: ["Also runs, kills, backfills, pauses and drains.", "还可运行、终止、补跑、暂停和排空。"],
  editor: [
    "Also saves jobs, and so can run any code on executors that allow scripts.",
    "还可保存任务，因而能在允许脚本的执行器上运行任意代码。",
  ],
  admin: [
    "Also has alert settings and the audit trail; for *, users, tokens and channels.",
    "还可管理告警设置、查看审计日志；授予 * 时可管理用户、令牌和渠道。",
  ],
};

export const CHANNEL_KINDS: For<"ChannelKind"> = {
  webhook: ["Webhook", "Webhook"],
  email: ["Email", "邮件"],
  dingtalk: ["DingTalk", "钉钉"],
  wecom: ["WeCom", "企业微信"],
  feishu: ["Feishu", "飞书"],
  slack: ["Slack", "Slack"],
  ping: ["Ping to a monitor", "外部监控心跳"],
};

export const ALERT_KINDS: For<"AlertKind"> = {
  failed: ["Failing", "运行失败"],
  skipped: ["Skipping ticks", "跳过了触发"],
  waiting: ["Kept waiting", "等待过久"],
  approval: ["Awaiting approval", "等待批准"],
  running_long: ["Running too long", "运行过久"],
  no_success: ["No success in time", "逾期未成功"],
  calendar_ending: ["Calendar ending", "日历即将到期"],
  withdrawn: ["No longer declared", "已撤回声明"],
  too_few_executors: ["Too few executors", "执行器不足"],
  over_share: ["Over its share", "占用过多"],
  test: ["Test", "测试"],
};

export const ACTIONS: Words = {
  "job.create": ["created the job", "创建了任务"],
  "job.update": ["changed the job", "修改了任务"],
  "job.delete": ["deleted the job", "删除了任务"],
  "job.pause": ["paused", "暂停了"],
  "job.resume": ["resumed", "恢复了"],
  "job.restore": ["restored a version of", "还原了任务"],
  "job.run": ["ran", "手动运行了"],
  "job.backfill": ["backfilled", "补跑了"],
  "job.stop_backfill": ["stopped the backfill of", "停止了补跑"],
  "job.rename": ["renamed", "重命名了任务"],
  "job.withdraw": ["stopped declaring", "撤回了任务的声明"],
  "run.rerun": ["reran a run of", "重新运行了"],
  "run.dismiss": ["dismissed failures of", "忽略了失败"],
  "run.kill": ["killed a run of", "终止了运行"],
  "run.resume": ["resumed a run of", "续跑了"],
  "run.approve": ["approved a step of", "批准了步骤"],
  "run.reject": ["rejected a step of", "驳回了步骤"],
  "run.mark_succeeded": ["marked a step as succeeded in", "将步骤标记为成功"],
  login: ["logged in as", "登录了"],
  "login.failed": ["failed to log in as", "登录失败："],
  "app.pause": ["paused the app", "暂停了应用"],
  "app.resume": ["resumed the app", "恢复了应用"],
  "app.settings": ["changed the settings of", "修改了应用设置"],
  "app.comparison": ["changed the comparison with XXL-JOB of", "更新了与 XXL-JOB 的对比"],
  "app.quotas": ["changed the quotas of", "修改了应用配额"],
  "executor.drain": ["drained", "排空了执行器"],
  "executor.undrain": ["undrained", "取消排空执行器"],
  "user.create": ["added the user", "添加了用户"],
  "user.update": ["changed the user", "修改了用户"],
  "user.delete": ["deleted the user", "删除了用户"],
  "user.password": ["changed the password of", "修改了密码"],
  "token.create": ["created the token", "创建了令牌"],
  "token.revoke": ["revoked the token", "吊销了令牌"],
  "channel.create": ["added the channel", "添加了渠道"],
  "channel.update": ["changed the channel", "修改了渠道"],
  "channel.delete": ["deleted the channel", "删除了渠道"],
  "calendar.create": ["added the calendar", "添加了日历"],
  "calendar.update": ["changed the calendar", "修改了日历"],
  "calendar.delete": ["deleted the calendar", "删除了日历"],
  "pool.create": ["added the pool", "添加了资源池"],
  "pool.update": ["changed the pool", "修改了资源池"],
  "pool.delete": ["deleted the pool", "删除了资源池"],
  "blackout.create": ["added the blackout", "添加了封网窗口"],
  "blackout.update": ["changed the blackout", "修改了封网窗口"],
  "blackout.delete": ["deleted the blackout", "删除了封网窗口"],
};

export const REPEATS: Words = {
  seconds: ["Every few seconds", "每隔几秒"],
  minutes: ["Every few minutes", "每隔几分钟"],
  hours: ["Every few hours", "每隔几小时"],
  daily: ["Daily", "每天"],
  weekly: ["Weekly", "每周"],
  monthly: ["Monthly", "每月"],
};

export const WEEKDAY_NAMES: Words = {
  MON: ["Mon", "周一"],
  TUE: ["Tue", "周二"],
  WED: ["Wed", "周三"],
  THU: ["Thu", "周四"],
  FRI: ["Fri", "周五"],
  SAT: ["Sat", "周六"],
  SUN: ["Sun", "周日"],
};

export const UNITS: Words = {
  d: ["d", " 天"],
  h: ["h", " 小时"],
  m: ["m", " 分钟"],
  s: ["s", " 秒"],
  ms: ["ms", " 毫秒"],
};

/** Fields of records, by their path. A job's or a step's field fails the type check until it is here. */
export const FIELDS: Words & Record<keyof Schema["Job"] | keyof Schema["StepDefinition"], Words[string]> = {
  after: ["After", "前置步骤"],
  alerts: ["Channels", "告警渠道"],
  all_shards: ["All shards", "全部分片"],
  app: ["App", "应用"],
  approval: ["Approval", "审批"],
  apps: ["Apps", "应用"],
  at: ["Due", "计划时间"],
  before_created: ["Before the job existed", "含任务创建之前"],
  canary: ["Canary", "灰度"],
  "canary.labels": ["Canary's labels", "灰度标签"],
  "canary.percent": ["Canary's share, in %", "灰度比例（%）"],
  children: ["Children", "子任务"],
  default: ["Default", "默认"],
  description: ["Description", "描述"],
  dry_run: ["Dry run", "试运行"],
  every: ["Period", "周期"],
  executor: ["Executor", "执行器"],
  exit_codes: ["Exit codes", "退出码"],
  expect: ["Alert limits", "告警阈值"],
  "expect.finish_within": ["Longest run", "最长运行时间"],
  "expect.start_within": ["Longest wait", "最长等待时间"],
  "expect.success_every": ["Longest time with no success", "最长未成功时间"],
  expires_at: ["Expires", "到期"],
  for_each: ["For each element of", "遍历其输出"],
  force: ["Forced", "强制"],
  from: ["From", "来源或起点"],
  handler: ["Handler", "处理器"],
  has_secret: ["Has a secret", "已设密钥"],
  host: ["Host", "主机"],
  include_failed: ["With failed ticks", "含失败的触发"],
  jobs: ["Jobs", "任务"],
  key: ["Key", "键"],
  kind: ["Kind", "类型"],
  labels: ["Labels", "执行器标签"],
  lang: ["Language", "语言"],
  limit: ["Attempts at once", "并发上限"],
  log_bytes: ["Logs", "日志大小"],
  lost_after: ["Lost after", "失联判定时长"],
  make_up_within: ["Made up for within", "失败弥补时限"],
  managed_by: ["Source", "来源"],
  max_parallel: ["Items at a time", "条目并发数"],
  max_waiting: ["Runs that may wait", "最多等待的运行数"],
  min_executors: ["Fewest executors", "最少执行器数"],
  misfire: ["When ticks were missed", "错过触发时"],
  misfire_after: ["Missed after", "错过判定时长"],
  name: ["Name", "名称"],
  names: ["Day's name", "日期名称"],
  needs: ["Needs", "依赖的任务"],
  note: ["Note", "备注"],
  off: ["Off", "休息"],
  on: ["Worked", "上班"],
  on_disconnect: ["When cut off", "断开连接时"],
  optional: ["May fail", "允许失败"],
  output: ["Output", "输出"],
  overlap: ["Overlap", "阻塞处理"],
  owner: ["Owner", "负责人"],
  params: ["Params", "任务参数"],
  parent_result: ["Parent's result", "父任务的结果"],
  password: ["Password", "密码"],
  pause: ["Pause by hand", "手动暂停"],
  "pause.at": ["Paused at", "暂停时间"],
  "pause.by": ["Paused by", "暂停人"],
  "pause.note": ["Note on the pause", "暂停备注"],
  paused: ["Paused", "已暂停"],
  pool: ["Pool", "资源池"],
  pool_key: ["Pool key", "资源池键"],
  priority: ["Priority", "优先级"],
  rate: ["Rate of starts", "启动速率"],
  reason: ["Reason", "原因"],
  renamed_from: ["Renamed from", "原名称"],
  retries: ["Retries", "失败重试次数"],
  retry_backoff: ["Wait before a retry", "重试间隔"],
  roles: ["Roles", "角色"],
  route: ["Route", "路由策略"],
  runs: ["Runs", "运行记录"],
  runs_per_second: ["Runs a second", "每秒运行数"],
  schedule: ["Schedule", "调度"],
  "schedule.at": ["Once, at", "单次触发时间"],
  "schedule.business_day": ["Business day of the month", "每月第几个工作日"],
  "schedule.calendar": ["Calendar", "日历"],
  "schedule.cron": ["Cron expression", "Cron 表达式"],
  "schedule.delay": ["Fixed delay", "固定延迟"],
  "schedule.end": ["Not after", "不晚于"],
  "schedule.every": ["Fixed rate", "固定频率"],
  "schedule.jitter": ["Jitter", "抖动"],
  "schedule.on_holiday": ["A tick on a day off", "遇休息日时"],
  "schedule.start": ["Not before", "不早于"],
  "schedule.tz": ["Time zone", "时区"],
  scheduled_at: ["Due", "计划时间"],
  script: ["Script", "脚本"],
  "script.language": ["Script's language", "脚本语言"],
  "script.source": ["Script", "脚本"],
  secret: ["Secret", "密钥"],
  shadow: ["Shadow", "影子模式"],
  "shadow.from": ["In shadow from", "影子模式开始"],
  "shadow.until": ["In shadow until", "影子模式结束"],
  secrets: ["Secrets", "密钥"],
  shards: ["Shards", "分片数"],
  step: ["Step", "步骤"],
  steps: ["Steps", "步骤"],
  tags: ["Tags", "标签"],
  tasks: ["Pending tasks", "待触发的延时任务"],
  through: ["Last day covered", "结束日期"],
  ticks: ["Ticks inside it", "窗口内的触发"],
  timeout: ["Timeout", "超时时间"],
  to: ["To", "收件人或终点"],
  url: ["URL", "地址"],
  "url or secret": ["URL or secret", "地址或密钥"],
  weekdays: ["Working week", "每周工作日"],
  when: ["Runs if", "运行条件"],
};

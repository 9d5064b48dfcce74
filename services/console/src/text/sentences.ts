/** Whole sentences in Simplified Chinese, by their English. */
export const sentences = {
  "1 is the first, and -1 the last.": "1 是第一个，-1 是最后一个。",
  "A blackout keeps jobs from starting for a time, such as a change freeze or maintenance.":
    "封网窗口让任务在一段时间内不自动开始，例如变更冻结或维护期间。",
  "A drained executor finishes what it holds, and takes nothing new.": "排空中的执行器会完成手头的工作，不再接收新的。",
  "A job beyond this many is refused. It now has {used}.": "超过此数量的任务将被拒绝。现有 {used} 个。",
  "A job is a mapping, such as name: report.": "任务应是键值映射，例如 name: report。",
  "A job's children run after each of its successful runs. Name them in the editor.":
    "任务每次运行成功后都会触发其子任务。可在编辑页中设置。",
  "A JSON list, since {step} runs for each of its elements.": "应为 JSON 列表，因为 {step} 会遍历其中的元素。",
  "A key cannot be . or ..": "键不能是 . 或 ..",
  "A key has at most 200 bytes.": "键最长 200 字节。",
  "A new task beyond this many is refused.": "超过此数量后，新的延时任务将被拒绝。",
  "A new URL needs the secret again.": "更换 URL 后需要重新填写密钥。",
  "A pending task with this key is replaced.": "此键若已有待触发的延时任务，将被替换。",
  "A pool limits how many attempts run at once, or how often they start, across jobs and apps.":
    "资源池跨任务、跨应用地限制并发数或启动速率。",
  "A step has these settings, and the routing below, unless it has its own.":
    "步骤没有自己的设置时，使用这些设置和下方的路由。",
  "A task is one future run of this job, under a key that you choose.":
    "延时任务是此任务将来的一次运行，用你指定的键来标识。",
  "A time that has passed fires at once.": "时间已过则立即触发。",
  "A token lets a program or the command line use the API, with roles of its own.":
    "令牌供程序或命令行调用 API，并有独立的角色。",
  "Add a time of day, such as 09:30.": "请补上时刻，例如 09:30。",
  "Add at least one role.": "请至少添加一个角色。",
  "Add one for each person, so that the audit trail can name them.":
    "为每个人创建一个用户，审计日志才能记录是谁的操作。",
  "Alerts of these apps reach nobody: {names}": "这些应用的告警无人接收：{names}",
  "Alerts reach nobody until there is a default channel, or one that a job or its app names.":
    "设置默认渠道，或在任务、应用中指定渠道后，告警才会发出。",
  "All jobs of these apps, with commas between.": "这些应用的全部任务，以逗号分隔。",
  "All of the job's backfills and reruns that have not started are dropped. What is running goes on.":
    "此任务所有尚未开始的补跑和重新运行都将取消，正在运行的不受影响。",
  "All shards will run.": "将运行全部分片。",
  "An app is listed twice.": "同一个应用出现了两次。",
  "An earlier step whose output is a list.": "输出为列表的某个前置步骤。",
  "And the runs of {n} more job.|And the runs of {n} more jobs.": "以及另外 {n} 个任务的运行。",
  "APP/NAME, or NAME within this app, with commas between.": "填写“应用/名称”，同一应用内可只写名称，以逗号分隔。",
  "Approve {step}?": "批准 {step}？",
  "Approved {step}.": "已批准 {step}。",
  "Ask an administrator for a higher role.": "请向管理员申请更高的角色。",
  "At least 10 characters.": "至少 10 个字符。",
  "Attempts beyond this rate wait.": "超过此速率的运行将排队等待。",
  "Cancel the task {key}?": "取消延时任务 {key}？",
  "Cancelled the task {key}.": "已取消延时任务 {key}。",
  "Choose a tick to see why.": "点击任一次触发，查看原因。",
  "Choose at least one day.": "请至少选择一天。",
  "Choose New job, or save job files with jetjob apply.": "点击“新建任务”，或用 jetjob apply 提交任务文件。",
  "Choose one.": "请选择一项。",
  "Click a day to change it, or use the arrow keys and Space.": "点击某一天即可切换，也可用方向键和空格键。",
  "Copied.": "已复制。",
  "Copy the token now. It is never shown again.": "请立即复制令牌，之后不会再显示。",
  "Default: it hears of all apps and jobs that name no channel": "默认渠道：接收所有未指定渠道的应用和任务的告警",
  "Delete {name}?": "删除 {name}？",
  "Deleted the comparison of {app}.": "已删除 {app} 的对比结果。",
  "Deleted {name}.": "已删除 {name}。",
  "Dismiss {n} failure?|Dismiss {n} failures?": "忽略 {n} 次失败？",
  "Dismissed {n} failure.|Dismissed {n} failures.": "已忽略 {n} 次失败。",
  "Do not wait: declare them lost, although they may still be working": "不等待：直接判定为丢失，即使它们可能仍在运行",
  "Each attempt needs one of its permits.": "每次尝试都需要它的一个许可。",
  "Each is repeated as it was, oldest first. Several skipped ticks become a backfill, and a workflow's run is resumed.":
    "从早到晚按原样逐个重复。连续跳过的多次触发将转为补跑，工作流的运行则会续跑。",
  "Each job belongs to one, and its admin schedules it.": "每个任务属于一个分区，由接管它的调度节点调度。",
  "Each tick fires late by a fixed offset below this.": "每次触发都推迟一个小于此值的固定时长。",
  "Each tick will appear here, whether it runs or not.": "每次触发无论是否运行，都会显示在这里。",
  "Editing a script is running code on this app's executors. It can do and read all that their system user can.":
    "编辑脚本就是在该应用的执行器上运行代码。执行器的系统用户能做的、能读的，脚本都可以。",
  "{field} cannot have this value.": "{field} 不能取这个值。",
  "Fill this in.": "请填写此项。",
  "First time here? Log in with the root token: JETJOB_ROOT_TOKEN, or the file root-token in the admin's data directory.":
    "首次使用？请用根令牌登录：即 JETJOB_ROOT_TOKEN，或调度节点数据目录下的 root-token 文件。",
  "From -100 to 100. Higher goes first.": "-100 到 100，数值大的优先。",
  "In shadow from {time}.": "自 {time} 起进入影子模式。",
  "Give it to nobody else. Whoever made the link can log in as you with it.":
    "不要交给任何人。生成该链接的人可以用它以你的身份登录。",
  "In the latest runs. Durations are those of successes.": "统计最近的运行，耗时只计成功的尝试。",
  "Its jobs stay as they are.": "其任务保持不变。",
  "Its ticks are on record and get no run, since another scheduler runs them.":
    "触发只记录、不运行，由另一个调度器执行。",
  "Kill all runs that match?": "终止全部匹配的运行？",
  "No executor declares this job any more, so it is paused. Declare it again, take it over by editing it, or delete it.":
    "已没有执行器声明此任务，因此它已暂停。可以重新声明、通过编辑接管，或将其删除。",
  "No task has this key, or it ended over a day ago.": "没有此键的延时任务，或它已结束超过一天。",
  "No waiting or running run that you may kill matches.": "在你有权终止的运行中，没有匹配的等待中或运行中的运行。",
  "Run jetjob import compare where XXL-JOB's database can be reached.":
    "请在能访问 XXL-JOB 数据库的机器上运行 jetjob import compare。",
  "Paste this code into the terminal where you ran jetjob login.": "请将此登录码粘贴到运行 jetjob login 的终端。",
  "Some will stop only once an admin takes over their jobs.": "其中一部分要等调度节点接管其任务后才会停止。",
  "Such as 30s, 10m or 1h 30m, counted from now.": "例如 30s、10m 或 1h 30m，从现在算起。",
  "That login did not begin in this tab. Begin again.": "该登录不是在此标签页发起的，请重新开始。",
  "The identity provider does not answer. Your login goes on once it does. Local users and tokens still work.":
    "身份提供方没有应答。恢复后你的登录会继续有效。本地用户和令牌仍然可用。",
  "The identity provider has refused the login: {cause}": "身份提供方拒绝了登录：{cause}",
  "The oldest logs beyond this size are removed for good. It now has {used}.":
    "超过此大小时，最早的日志将被永久删除。现有 {used}。",
  "The task {key} is due at {time}.": "延时任务 {key} 将于 {time} 触发。",
  "The ticks of jobs in shadow, against what XXL-JOB's log says that it fired.":
    "影子模式下任务的触发，与 XXL-JOB 调度日志的对比。",
  "These runs had already ended.": "这些运行此前已经结束。",
  "They are not retried. Runs made after this count are spared, and jobs go on firing.":
    "终止后不会重试。此次统计之后创建的运行不受影响，任务仍会照常触发。",
  "They run here from {time}.": "自 {time} 起改由这里运行。",
  "This admin is still loading older runs, so it shows only recent ones.":
    "此调度节点仍在加载较早的运行，目前只显示最近的运行。",
  "This job comes from job files. Change those too, or the next apply undoes this.":
    "此任务来自任务文件。请同时修改文件，否则下次 apply 会撤销此次修改。",
  "This job is declared in its executors' code, so it is changed there. It can be paused, but not edited, renamed, restored or deleted here.":
    "此任务在执行器的代码中声明，请在代码中修改。这里可以暂停它，但不能编辑、重命名、还原或删除。",
  "This job is in shadow.": "该任务处于影子模式。",
  "This takes the job over: code that declares it again will not change it.":
    "此操作将接管该任务：即使代码再次声明它，也不会再改动它。",
  "Told to stop: {waiting} waiting and {running} running.": "已通知停止：等待中 {waiting} 个，运行中 {running} 个。",
  "Unix or Quartz style.": "Unix 或 Quartz 格式。",
  "For each attempt, such as 30m.": "针对每次尝试，例如 30m。",
  "For this run only.": "仅对本次运行有效。",
  "Further ticks are skipped.": "超出的触发将被跳过。",
  "How long it waits for an operator's yes or no, such as 2d.": "等待批准或驳回的时长，例如 2d。",
  "It cannot be deleted while it has {n} pending task.|It cannot be deleted while it has {n} pending tasks.":
    "它还有 {n} 个待触发的延时任务，无法删除。",
  "It doubles each time, up to an hour.": "每次加倍，最长一小时。",
  "It is fetched regularly while scheduling is healthy, so that an outside monitor notices silence.":
    "调度正常时会定期请求此地址，外部监控可据此发现中断。",
  "It is not run. The steps after it go on at once.": "该步骤不会运行，其后的步骤会立即继续。",
  "It is saved as a new revision, with these changes. The job stays paused or active as it is now.":
    "将保存为一个新版本，改动如下。任务的暂停或启用状态保持不变。",
  "It is saved, but may not run as you expect.": "已保存，但可能无法按预期运行。",
  "It is the only default channel. Alerts that name no other will reach nobody.":
    "这是唯一的默认渠道。未指定其他渠道的告警将无人接收。",
  "It keeps its history, failures, versions, pause, ticks and parents. Its job file needs the new name too.":
    "历史、失败记录、版本、暂停状态、触发和父任务都会保留。任务文件中也需改用新名称。",
  "It keeps its params and its pool key.": "任务参数和资源池键保持不变。",
  "It will never start, unless it is set again. Once its first attempt has started, this is too late.":
    "除非重新设置，它将不再运行。首次尝试一旦开始，就无法取消。",
  "Its executors run the job.": "任务由该应用的执行器运行。",
  "Its executors run the step.": "步骤由该应用的执行器运行。",
  "Its handlers are told to stop, and it is not retried. It stays running until they have stopped.":
    "将通知处理器停止，且不再重试。处理器停止之前，状态仍为运行中。",
  "Its waiting runs are cancelled, and running attempts finish. It can be restored from its versions.":
    "等待中的运行将被取消，正在进行的尝试会继续完成。之后可从版本历史中还原。",
  "Its whole key finds a task that is pending, or that ended in the last day.":
    "输入完整的键，可查找待触发或一天内结束的延时任务。",
  "jetjob cannot reach NATS. Until it can, only the root token logs in, and only to read.":
    "jetjob 无法连接 NATS。恢复之前只能用根令牌登录，且只能查看。",
  "Jobs appear here once they have a schedule and are not paused.": "设置了调度且未暂停的任务会显示在这里。",
  "Jobs of the apps in which you have a role appear here.": "你有权限的应用的任务会显示在这里。",
  "JSON, for the steps after it.": "JSON，供其后的步骤使用。",
  "Kill this run?": "终止这次运行？",
  "Later ticks get no run.": "此后的触发不会运行。",
  "Leave without saving your changes?": "修改尚未保存，确定离开吗？",
  "Letters, digits, - and _.": "字母、数字、- 和 _。",
  "Lowering it stops nothing that runs.": "调低上限不会停止正在进行的运行。",
  "Mark {step} as succeeded?": "将 {step} 标记为成功？",
  "Marked {step} as succeeded.": "已将 {step} 标记为成功。",
  "More name it than are counted here.": "指定此渠道的不止这些。",
  "{n} failure is being rerun.|{n} failures are being rerun.": "正在重新运行 {n} 次失败。",
  "{n} needed no change.": "{n} 个无需更改。",
  "{name} accepted the test message.": "{name} 已收到测试消息。",
  "Name at least one app or job.": "请至少填写一个应用或任务。",
  "{name} cannot work.": "{name} 无法工作。",
  "{name} changed this while you were editing it.": "在你编辑期间，{name} 修改了此项。",
  "{name} is paused, so none of its jobs fires.": "{name} 已暂停，其任务都不会触发。",
  "{name} is the last administrator. After this, only a token can manage users.":
    "{name} 是最后一位管理员。此后只能用令牌管理用户。",
  "{name} is the last administrator. Make another user an admin of all apps first.":
    "{name} 是最后一位管理员。请先将另一位用户设为全部应用的管理员。",
  "{name} is told to take nothing new.": "已通知 {name} 不再接收新的工作。",
  "{name} is told to take work again.": "已通知 {name} 恢复接收工作。",
  "No admin answers for this pool now, so who holds and waits is unknown.":
    "当前没有调度节点为此资源池应答，无法得知占用和等待情况。",
  "No app or job names this channel.": "没有应用或任务指定此渠道。",
  "No job is failing or late, and the cluster is healthy.": "没有失败或延误的任务，集群状态良好。",
  "No job uses it.": "没有任务使用它。",
  "No line matches.": "没有匹配的行。",
  "No online executor can run this job.": "没有能运行此任务的在线执行器。",
  "No online executor of {app} offers this. Runs will wait until one does.":
    "{app} 的在线执行器都不提供此项，运行将一直等待，直到有执行器提供。",
  "No tick fires until the app is resumed, and resuming makes up for none. Open runs go on.":
    "恢复之前不会有任何触发，恢复后也不会自动补跑。未结束的运行不受影响。",
  "None among the entries searched so far. Choose Older to search on.":
    "已搜索的记录中没有匹配项。点击“较早”继续搜索。",
  "{n} not done, and still selected.": "{n} 个未完成，仍保持选中。",
  "Nothing is run. The run and the audit trail will say who dismissed it, and why.":
    "不会运行任何内容。运行记录和审计日志会写明忽略者和原因。",
  "Nothing was logged.": "没有日志。",
  "Nothing was saved. Check what you entered.": "未保存，请检查所填内容。",
  "Only their names, such as DB_PASSWORD, with commas between. The executor has the values.":
    "只填名称，如 DB_PASSWORD，用逗号分隔。密钥的值保存在执行器上。",
  "Of its {n} shards, only these numbers will run: {shards}.": "共 {n} 个分片，只运行这些编号：{shards}。",
  "{old} is now {name}.": "{old} 已更名为 {name}。",
  "Only executors with all of them, such as region=east.": "只用具备全部标签的执行器，例如 region=east。",
  "Only jobs and apps that have a channel raise alerts. The overview shows the trouble of all.":
    "只有配置了渠道的任务和应用才会告警。所有问题都可在概览页查看。",
  "Only the first {n} characters are shown.": "仅显示前 {n} 个字符。",
  "Only the last {n} lines are shown. The download has them all.": "仅显示最后 {n} 行，下载可获得全部内容。",
  "Pause all jobs of {name}?": "暂停 {name} 的全部任务？",
  "Paused {n} job.|Paused {n} jobs.": "已暂停 {n} 个任务。",
  "Paused {name}.": "已暂停 {name}。",
  "Programs that use this token will be refused.": "使用此令牌的程序将被拒绝访问。",
  "Reject {step}?": "驳回 {step}？",
  "Rejected {step}.": "已驳回 {step}。",
  "Removed {name}. The steps after it now follow those before it.":
    "已移除 {name}。其后的步骤现在接在它的前置步骤之后。",
  "Repeats this run as it was, with the job's present handler or script.":
    "按原样重复这次运行，使用任务当前的处理器或脚本。",
  "Rerun {n} failure?|Rerun {n} failures?": "重新运行 {n} 次失败？",
  "Restore revision {revision}?": "还原版本 {revision}？",
  "Restored revision {revision}.": "已还原版本 {revision}。",
  "Resume from {step}?": "从 {step} 续跑？",
  "Resume this run?": "续跑这次运行？",
  "Resumed {n} job.|Resumed {n} jobs.": "已恢复 {n} 个任务。",
  "Resumed {name}.": "已恢复 {name}。",
  "Revoke {name}?": "吊销 {name}？",
  "Revoked {name}.": "已吊销 {name}。",
  "Runs appear here as jobs fire, or are run by hand.": "任务触发或手动运行后，记录会显示在这里。",
  "Runs by hand still start, and what is running goes on.": "手动运行不受限制，正在运行的也不受影响。",
  "Runs that it holds back start at once. Ticks that it skipped stay skipped.":
    "被它拦下的运行会立即开始，已跳过的触发不会补跑。",
  "Runs the ticks of this range that have no run, oldest first. Both ends count.":
    "从早到晚补跑此范围内（含两端）没有运行过的触发。",
  "Saved {name}.": "已保存 {name}。",
  "Single jobs as APP/NAME, with commas between.": "单个任务，写作“应用/名称”，以逗号分隔。",
  "smtps://USER@HOST, smtp://USER@HOST:587?tls=required, or smtp://HOST?tls=none.":
    "smtps://USER@HOST、smtp://USER@HOST:587?tls=required，或不加密的 smtp://HOST?tls=none。",
  "Someone has deleted this job. Saving creates it again.": "此任务已被他人删除，保存将重新创建它。",
  "Someone has deleted this while you were editing it.": "在你编辑期间，此项已被他人删除。",
  "Started {n} run.|Started {n} runs.": "已发起 {n} 次运行。",
  "Starts a new run of all the job's present steps, also of those that have succeeded in this one.":
    "新建一次运行，执行任务当前的全部步骤，包括这次已成功的。",
  "Stop the backfill of {name}?": "停止 {name} 的补跑？",
  "Stored, but not in effect yet: no admin has taken it up.": "已保存，但尚未生效：还没有调度节点接手。",
  "Such as 100/1m.": "例如 100/1m。",
  "Such as 30s or 10m, counted from the end of the last run.": "例如 30s 或 10m，从上一次运行结束时算起。",
  "Such as 30s, 10m or 1h 30m, however long the runs take.": "例如 30s、10m 或 1h 30m，与运行耗时无关。",
  "Such as 90d.": "例如 90d。",
  "Such as ops@example.com, Ann Lee <ann@example.com>.": "例如 ops@example.com, 李安 <ann@example.com>。",
  "Such as version=v2.": "例如 version=v2。",
  "Tab indents. To leave the editor, press Escape and then Tab.": "Tab 键用于缩进。先按 Esc 再按 Tab 可离开编辑器。",
  "Text that is handed over as it is.": "文本，原样传给处理器。",
  "The blackout {name} is in force until {to}.": "封网窗口 {name} 生效中，直到 {to}。",
  "The blackout {name} is planned from {from} to {to}.": "封网窗口 {name} 将于 {from} 至 {to} 生效。",
  "The browser refused. Copy the selected text yourself.": "浏览器拒绝了复制，请手动复制选中的文本。",
  "The critical path is outlined. The faint part of a bar is waiting.": "带边框的是关键路径，较淡的部分表示等待。",
  "The graph could not be drawn.": "无法绘制流程图。",
  "The job has been changed since you opened this.": "打开此对话框后，任务已被修改。",
  "The job runs only by hand, or as another job's child.": "此任务仅可手动运行，或作为其他任务的子任务运行。",
  "The limits count for each key. Waiting raises a run's priority.":
    "上限按每个键分别计算。等待越久，运行的优先级越高。",
  "The longest run took {time}.": "最长一次耗时 {time}。",
  "The longest run took {time}: {share}% of the period.": "最长一次耗时 {time}，占周期的 {share}%。",
  "The next due times appear here once the schedule is valid.": "调度填写正确后，这里会显示接下来的触发时间。",
  "The other runs go to other executors.": "其余运行交给其他执行器。",
  "The pool's limits count for each key.": "资源池的上限按每个键分别计算。",
  "The record cannot tell whether the ticks from {from} through {to} ran, so they are left out.":
    "记录无法说明 {from} 至 {to} 的触发是否运行过，因此不会补跑。",
  "The run and the audit trail keep it, with your name.": "它会连同你的名字记入运行记录和审计日志。",
  "The run has been resumed.": "已续跑。",
  "The run has been told to stop.": "已通知这次运行停止。",
  "The step fails. A resume of the run asks again.": "该步骤将失败。续跑时会再次请求批准。",
  "The steps after it go on at once.": "其后的步骤会立即继续。",
  "The two passwords differ.": "两次输入的密码不一致。",
  "The URL and the secret are never shown again.": "URL 和密钥保存后不再显示。",
  "There are no channels yet. An administrator adds them on the Alerts page.":
    "还没有告警渠道。管理员可在“告警”页添加。",
  "There is no app of this name.": "没有这个名称的应用。",
  "There is no such date or time.": "不存在这个日期或时间。",
  "There is no such job. If it was deleted, its history and versions are below.":
    "任务不存在。如果它已被删除，下方仍可查看其历史和版本。",
  "These channels hear of the app's trouble, and of its jobs that name no channels of their own.":
    "应用自身的告警，以及未指定渠道的任务的告警，会发往这些渠道。",
  "They are logged out, and cannot log in again.": "该用户将被登出，且无法再登录。",
  "This exists now, most likely from your try that got no answer.":
    "此名称现已存在，很可能是你刚才未收到应答的那次提交创建的。",
  "This has fewer than 10 characters.": "不足 10 个字符。",
  "This is before the start.": "不能早于开始时间。",
  "This is its present name.": "这就是它现在的名称。",
  "This is not valid JSON.": "这不是有效的 JSON。",
  "This is not valid YAML.": "YAML 格式有误。",
  "This is you.": "这是你自己的账号。",
  "Use a number, such as 500.": "请填写数字，例如 500。",
  "Use at least 1, or leave it empty.": "至少为 1，或留空。",
  "What failed or never ran is run, in the same run. Steps and items that succeeded keep their outputs.":
    "在同一次运行中，执行失败或尚未运行的部分。已成功的步骤和条目保留其输出。",
  "With no quota, an app is held only to its fair share.": "不设配额时，应用只受公平份额的限制。",
  "Would be killed: {waiting} waiting and {running} running.": "将终止：等待中 {waiting} 个，运行中 {running} 个。",
  "YAML misreads this expression. Put it in quotes: {line}": "YAML 会误读这个表达式，请给它加上引号：{line}",
  "This name is taken.": "名称已被占用。",
  "This run has no log.": "这次运行没有日志。",
  "Paused by {by} at {time}. It stays paused until it is resumed, whatever is saved or applied.":
    "{by} 于 {time} 手动暂停。无论之后保存或应用什么，任务都会保持暂停，直到被恢复。",
  "This runs another tick, and does not mend this one.": "这将运行另一次触发，不会修复本次。",
  "This step and all after it are done again, in the same run.": "在同一次运行中，重新执行此步骤及其后的所有步骤。",
  "Ticks and reruns dropped: {n}.": "已取消 {n} 次补跑和重新运行。",
  "Ticks in the range: {all}. Would run: {n}.": "范围内共 {all} 次触发，将运行 {n} 次。",
  "Ticks inside it are skipped.": "窗口内的触发将被跳过。",
  "Ticks inside it wait until it ends.": "窗口内的触发将等到结束后运行。",
  "Ticks queued: {n}.": "已排入 {n} 次触发。",
  "To keep your changes, mend the YAML first.": "如需保留你的修改，请先改正 YAML。",
  "Use 1 to 64 ASCII letters, digits, - and _.": "请使用 1 到 64 个英文字母、数字、- 或 _。",
  "Use a whole number.": "请填写整数。",
  "With 0s, each failure stays until it is rerun or dismissed.": "设为 0s 时，每次失败都保留到重新运行或忽略为止。",
  "With commas between. Lists can be filtered by them.": "以逗号分隔，可用于筛选列表。",
  "With commas between, or * for all. With none, only an administrator of all apps can put a job in it.":
    "以逗号分隔，* 表示全部。留空时，只有全部应用的管理员才能让任务使用它。",
  "With none chosen, the default channels do.": "不选则使用默认渠道。",
  "Write it as 09:30.": "请按 09:30 的格式填写。",
  "Write it as 2027-05-31.": "请按 2027-05-31 的格式填写。",
  "Write it as 2027-05-31 09:30.": "请按 2027-05-31 09:30 的格式填写。",
  "Write NAME=VALUE, each name once, with commas between.": "请写作“名称=值”，以逗号分隔，名称不可重复。",
  "You are not an editor of this app.": "你不是此应用的编辑者。",
  "You both changed {fields}. If you keep your changes, yours replace theirs there.":
    "你们都修改了 {fields}。若保留你的修改，这些字段将以你的为准。",
  "Your password is changed.": "密码已修改。",
  "Your try that got no answer made this token. It cannot be shown: revoke it first.":
    "刚才未收到应答的那次提交已创建此令牌，但它无法再显示，请先吊销。",
};

"""Makes a Python program an executor of jetjob, the job scheduler on NATS."""

from ._client import Client
from ._context import Context, LogHandler, Stop
from ._errors import Error, Failure, GiveUp, Later, RequestError
from ._executor import Executor
from ._jobs import JobOptions
from ._tasks import NewTask, Tasks
from ._wire import Parent, Script, Task, TaskStatus

__all__ = [
    "Client",
    "Context",
    "Error",
    "Executor",
    "Failure",
    "GiveUp",
    "JobOptions",
    "Later",
    "LogHandler",
    "NewTask",
    "Parent",
    "RequestError",
    "Script",
    "Stop",
    "Task",
    "TaskStatus",
    "Tasks",
]

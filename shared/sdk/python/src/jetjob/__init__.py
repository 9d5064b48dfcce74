"""Makes a Python program an executor of jetjob, the job scheduler on NATS."""

from ._context import Context, LogHandler, Stop
from ._errors import Error, Failure, GiveUp, Later
from ._executor import Executor
from ._wire import Parent, Script

__all__ = ["Context", "Error", "Executor", "Failure", "GiveUp", "Later", "LogHandler", "Parent", "Script", "Stop"]

"""An application on flask-xxljob that sets up only `run`. It takes the same arguments as the others."""

import sys
import threading

from flask import Flask
from flask_xxljob import FlaskXXLJob, XXLJobResponse

admin, token, name, port = sys.argv[1:]
app = Flask(__name__)
app.config.update(
    XXL_JOB_ADMIN_ADDRESSES=[admin],
    XXL_JOB_ACCESS_TOKEN=token,
    XXL_JOB_EXECUTOR_APP_NAME=name,
    XXL_JOB_EXECUTOR_ADDRESS=f"http://127.0.0.1:{port}",
)
xxl = FlaskXXLJob(app)


def report(run):
    with app.app_context():
        xxl.callback_success(run.log_id, run.log_date_time, message=run.executor_params)


@xxl.on_run("echo")
def echo(run):
    print("started", run.executor_params, flush=True)
    if run.executor_params != "never ends":
        threading.Thread(target=report, args=[run]).start()
    return XXLJobResponse.success()


app.run(host="127.0.0.1", port=int(port))

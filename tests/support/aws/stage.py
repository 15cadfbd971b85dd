"""Deploys an assembly to this machine, and runs it as its templates say."""

import json
import os
import subprocess
import threading
import zipfile
from contextlib import ExitStack
from functools import cache

import httpx

from infra_cdk import bundles
from satchel.access import keys
from satchel.access.scope import ADMIN
from satchel.base.aws import secret_name
from satchel.base.errors import SatchelError
from satchel_functions.runtime.errors import respond_to
from satchel_local.home import Home
from satchel_local.stack import gateway, programs
from satchel_local.stack.minio import Minio
from tests.support import loopback
from tests.support.aws.account import Account
from tests.support.aws.aurora import Aurora
from tests.support.aws.instance import FunctionError, Instance, python


class LocalStage(ExitStack):
    """`settings` are added to every function's, as a stage's are. Keys go in its secret."""

    def __init__(self, assembly, folder, **settings):
        super().__init__()
        self.assembly, self.home, self.settings = assembly, Home(folder), settings
        self._keys = {name: settings.pop(name) for name in list(settings) if "_API_KEY" in name}
        self.failures = []
        self.instances, self._starting = {}, threading.Lock()
        self._unzipped, self.environment = cache(self._unzip), cache(self._environment)

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            self.home.create()
            self.home.secrets(create=True)
            self.minio = Minio(self.home, programs.servers())
            self.callback(self.minio.child.stop)
            self.aurora = Aurora(self.home)
            self.callback(self.aurora.child.stop)
            self.minio.wait()
            self.account = Account(self.assembly, self.minio, self, self.invoke)
            providers = secret_name(self.assembly.stage, "providers")
            self.account.secrets.put_secret_value(
                SecretId=providers, SecretString=json.dumps(self._keys)
            )
            self.callback(lambda: self.stop(*self.instances))
            for step in self.assembly.all("Custom::Migration") + self.assembly.all(
                "Custom::Publication"
            ):
                answer = self.run_step(step)
                assert answer["Status"] == "SUCCESS", answer["Reason"]
            self.url = self.enter_context(loopback.serve(self._gateway))
            undo.pop_all()
        return self

    def token(self):
        name = secret_name(self.assembly.stage, "signing")
        return keys.mint(
            self.account.secrets.get_secret_value(SecretId=name)["SecretString"], ADMIN
        )

    def client(self):
        headers = {"Authorization": f"Bearer {self.token()}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def run_step(self, step, kind="Create", **changes):
        """Calls a custom resource's function, and gives what it told CloudFormation."""
        answers, function = [], self.assembly.find(step["ServiceToken"])
        if archive := step.get("Archive"):
            self.account.upload_asset(archive)

        def receive(method, target, headers, body):
            assert (method, headers["content-type"]) == ("PUT", "")
            answers.append(json.loads(body))
            return 200, {}, []

        event = {
            "RequestType": kind,
            "StackId": "0",
            "RequestId": "0",
            "LogicalResourceId": step.id,
        }
        # CloudFormation hands over every number and boolean as a string.
        given = json.dumps(step.properties | changes).replace(": false", ': "false"')
        event["ResourceProperties"] = json.loads(given, parse_int=str)
        with loopback.serve(receive) as url:
            self.invoke(function, event | {"ResponseURL": url})
        self.stop(function)
        return answers[0]

    def start(self, function, **changes):
        log = self.home.log(function.name)
        return Instance(function, self.environment(function) | changes, log)

    def instance(self, function):
        with self._starting:
            if function not in self.instances:
                self.instances[function] = self.start(function)
            return self.instances[function]

    def invoke(self, function, event):
        try:
            return self.instance(function).invoke(event)
        except FunctionError as error:
            self.failures.append(error)
            raise

    def stop(self, *functions):
        """The next call of each is a cold start."""
        for function in functions:
            if instance := self.instances.pop(function, None):
                instance.stop()

    def run_python(self, function, code):
        """Runs `code` where the function's handler would run."""
        env = self.environment(function)
        run = subprocess.run(
            python("-c", code), env=env, cwd=env["LAMBDA_TASK_ROOT"], capture_output=True, text=True
        )
        assert run.returncode == 0, f"{function.name}: {run.stderr}"
        return run.stdout

    def logs(self):
        return "".join(log.read_text() for log in self.home.folder("logs").glob("satchel-*.log"))

    def request(self, instance, event):
        """API Gateway's part, and for a stream Lambda Web Adapter's too."""
        if not instance.streams:
            reply = gateway.from_result(instance.invoke(event))
            return reply.status, reply.headers, reply.chunks()
        http = self.enter_context(
            httpx.Client(base_url=instance.url(), trust_env=False, timeout=90)
        )
        sent = http.build_request(
            event["httpMethod"],
            event["path"],
            params=event["multiValueQueryStringParameters"],
            headers=event["headers"],
            content=event["body"],
        )
        reply = http.send(sent, stream=True)
        return reply.status_code, reply.headers, reply.iter_raw()

    def _gateway(self, method, target, headers, body):
        path, _, query = target.partition("?")
        try:
            _, event = gateway.to_event(method, path, query, headers, body)
        except SatchelError as refusal:
            reply = respond_to(refusal)
            return reply.status, reply.headers, reply.chunks()
        function = self.assembly.function_of(event["resource"], method)
        return self.request(self.instance(function), event)

    def _environment(self, function):
        """The template's, with Lambda's folders and Aurora's port swapped for this machine's."""
        code, *layers = map(self._unzipped, self.assembly.archives(function))
        scratch = self.home.folder(f"tmp-{function.name}")
        swaps = {
            "/tmp": str(scratch),
            "/var/task": str(code),
            "/opt/python": os.pathsep.join(str(layer / "python") for layer in layers),
            "localhost:5432": f"localhost:{self.aurora.port}",
        }
        env = dict(function["Environment"]["Variables"])
        for old, new in swaps.items():
            env = {name: value.replace(old, new) for name, value in env.items()}
        for url in env.get("UNPACK_ARCHIVES", "").split():
            self.account.upload_asset(url)
        lambdas_own = {
            "_HANDLER": function["Handler"],
            "LAMBDA_TASK_ROOT": str(code),
            "AWS_LAMBDA_FUNCTION_NAME": function.name,
            "PATH": f"{bundles.python().parent}{os.pathsep}{os.defpath}",
            "TMPDIR": str(scratch),
            "PYTHONDONTWRITEBYTECODE": "1",
            "HF_HUB_OFFLINE": "1",
        }
        return env | lambdas_own | self.account.credentials(function) | self.settings

    def _unzip(self, path):
        folder = self.home.folder(path.stem[:20])
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                os.chmod(archive.extract(entry, folder), entry.external_attr >> 16)
        if (roots := folder / bundles.CERTIFICATES).exists():
            roots.write_text(roots.read_text() + self.aurora.certificate)
        return folder

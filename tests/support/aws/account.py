"""The AWS services of a stage, made from its templates, each behind its functions' own policies.

MinIO is S3, and enforces a role's statements itself. moto is SQS, Secrets Manager and EventBridge,
behind an endpoint that checks each call against the caller's role.
"""

import json
import re
import secrets
from collections import Counter

import httpx

from satchel_local.stack import minio as store
from tests.support import loopback
from tests.support.aws import servers
from tests.support.aws.assembly import ACCOUNT, ASSET_BUCKET, REGION
from tests.support.aws.instance import FunctionError

ARN = f"arn:aws:{{}}:{REGION}:{ACCOUNT}:{{}}"


class Account:
    def __init__(self, assembly, minio, cleanup, invoke):
        self.assembly, self.minio, self.invoke = assembly, minio, invoke
        self.refused = []
        """The (function, action, resource) of each call that a role did not allow."""
        self.calls = set()
        self.sent = Counter()
        """Messages not yet delivered, by queue."""
        self._callers = {}
        self.moto = cleanup.enter_context(servers.moto())
        self._http = cleanup.enter_context(httpx.Client(base_url=self.moto, trust_env=False))
        self.url = cleanup.enter_context(loopback.serve(self._answer))
        self.sqs, self.events, self.secrets = (
            servers.client(name, self.moto) for name in ("sqs", "events", "secretsmanager")
        )
        self._create()

    def credentials(self, function):
        """Temporary ones, as Lambda gives. They tell the endpoint who is calling."""
        statements = [s for s in self.assembly.statements(function) if s["Action"][0][:3] == "s3:"]
        # MinIO has no `IfExists`, and takes a policy with no statement for no limit.
        plain = json.dumps(statements).replace("StringLikeIfExists", "StringLike")
        nothing = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["arn:aws:s3:::no/0"]}
        policy = {"Version": "2012-10-17", "Statement": json.loads(plain) or [nothing]}
        given = self._sts.assume_role(
            RoleArn=function["Role"],
            RoleSessionName="function",
            Policy=json.dumps(policy, separators=(",", ":")),
        )["Credentials"]
        self._callers[given["AccessKeyId"]] = function
        return {
            "AWS_ACCESS_KEY_ID": given["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": given["SecretAccessKey"],
            "AWS_SESSION_TOKEN": given["SessionToken"],
            "AWS_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_S3": self.minio.url,
            "STORAGE_ENDPOINT_URL": self.minio.url,
        }

    def upload_asset(self, url):
        key = url.rpartition("/")[2]
        self.minio.client.upload_file(str(self.assembly.asset(key)), ASSET_BUCKET, key)

    def queue_url(self, name):
        return f"{self.moto}/{ACCOUNT}/{name}"

    def _create(self):
        self._sts = servers.client("sts", self.minio.url, store.USER, self.minio.password)
        for name in [ASSET_BUCKET, *(each.name for each in self.assembly.all("S3::Bucket"))]:
            self.minio.client.create_bucket(Bucket=name)
        for queue in self.assembly.all("SQS::Queue"):
            self.sqs.create_queue(QueueName=queue.name)
        for secret in self.assembly.all("SecretsManager::Secret"):
            value = secret.get("SecretString") or secrets.token_hex(32)
            self.secrets.create_secret(Name=secret.name, SecretString=value)
        self.events.create_event_bus(Name=self.assembly.one("Events::EventBus")["Name"])
        # A queue named after a function stands for Lambda's own queue of its events.
        for rule in self.assembly.all("Events::Rule"):
            if pattern := rule.get("EventPattern"):
                queue = self.assembly.find(rule["Targets"][0]["Arn"]).name + "-events"
                self.sqs.create_queue(QueueName=queue)
                self.events.put_rule(Name=queue, EventPattern=json.dumps(pattern))
                target = {"Id": "function", "Arn": ARN.format("sqs", queue)}
                self.events.put_targets(Rule=queue, Targets=[target])

    def _answer(self, method, target, headers, body):
        key, service = re.search(
            r"Credential=(\w+)/\d+/[\w-]+/([\w-]+)", headers["authorization"]
        ).groups()
        caller = self._callers[key]
        action, resources = _call(service, target, headers, body)
        self.calls.add((caller.name, action))
        for resource in resources:
            if not self.assembly.allows(caller, action, resource):
                self.refused.append((caller.name, action, resource))
                return 403, {"x-amzn-ErrorType": "AccessDeniedException"}, [b"{}"]
        if action == "lambda:InvokeFunction":
            try:
                answer = self.invoke(self.assembly.find(resources[0]), json.loads(body))
            except FunctionError:
                return 200, {"X-Amz-Function-Error": "Unhandled"}, [b"{}"]
            return 200, {}, [json.dumps(answer).encode()]
        reply = self._http.request(method, target, headers=headers, content=body)
        if action == "sqs:SendMessage":
            self.sent[resources[0].rpartition(":")[2]] += 1
        return reply.status_code, reply.headers, [reply.content]


def _call(service, target, headers, body):
    """The IAM action of a request, and the ARNs that it acts on."""
    if service == "lambda":
        return "lambda:InvokeFunction", [ARN.format("lambda", f"function:{target.split('/')[3]}")]
    action = f"{service}:{headers.get('x-amz-target', '').rpartition('.')[2]}"
    match service, json.loads(body) if body.startswith(b"{") else None:
        case "sqs", {"QueueUrl": url}:
            return action, [ARN.format("sqs", url.rpartition("/")[2])]
        case "secretsmanager", {"SecretId": secret}:
            return action, [secret]
        case "events", {"Entries": entries}:
            buses = [entry.get("EventBusName", "default") for entry in entries]
            return action, [ARN.format("events", f"event-bus/{bus}") for bus in buses]
    return action, ["*"]

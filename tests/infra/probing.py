"""Drives a stack of probes."""

import json
import time
from contextlib import suppress
from pathlib import Path

import psutil

PATIENCE_SECONDS = 30


def eventually(look):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return seen


def alive(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if runs(process)]


class Probes:
    def __init__(self, stack, folder: Path):
        self.stack, self.folder = stack, folder
        self.dynamodb, self.sqs, self._lambda = stack.aws("dynamodb"), stack.aws("sqs"), stack.aws("lambda")
        functions = self._lambda.list_functions()["Functions"]
        self._names = {function["Handler"].split(".")[1]: function["FunctionName"] for function in functions}

    def invoke(self, module: str, **event) -> dict:
        return self._lambda.invoke(FunctionName=self._names[module], Payload=json.dumps(event))

    def ask(self, module: str, **event):
        return json.load(self.invoke(module, **event)["Payload"])

    def put(self, pk: str, **attributes: str) -> None:
        item = {name: {"S": value} for name, value in {"pk": pk, "sk": "-", **attributes}.items()}
        self.dynamodb.put_item(TableName=self.stack.resources["FirstlegTable"], Item=item)

    def log(self) -> str:
        return (self.folder / "functions.log").read_text()

    def calls(self, module: str) -> list[dict]:
        lines = self.log().split("\n")[:-1]
        return [json.loads(line.partition(" probe ")[2]) for line in lines if f" {module} probe " in line]

    def records(self, module: str) -> list[dict]:
        calls = self.calls(module)
        return [{**record, "at": call["at"]} for call in calls for record in call["event"].get("Records", ())]

    def streamed(self) -> list[str]:
        return [record["dynamodb"]["Keys"]["pk"]["S"] for record in self.records("relay") if "dynamodb" in record]

    def alarm(self, slug: str) -> str:
        alarms = self.stack.aws("cloudwatch").describe_alarms(AlarmNames=[f"towline-local-{slug}"])
        return alarms["MetricAlarms"][0]["StateValue"]

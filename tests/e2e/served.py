"""A dbweir that listens. Each answer of its API is held to its own OpenAPI document."""

import http.client
import json
import re

import jsonschema

from testbed import ROOT

TOKEN = "a-token-for-the-tests"
OPENAPI = json.loads((ROOT / "src/web/console/openapi.json").read_text())
JOBS = "/api/v1/jobs"


def check_against_document(method, path, status, answer):
    if status >= 400:
        described = OPENAPI["components"]["responses"]["Refusal"]
    else:
        matches = (
            item
            for template, item in OPENAPI["paths"].items()
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path.partition("?")[0])
        )
        described = next(matches)[method.lower()]["responses"][str(status)]
    if answer is not None:
        schema = described["content"]["application/json"]["schema"]
        jsonschema.Draft202012Validator({**schema, "components": OPENAPI["components"]}).validate(
            answer
        )


class Served:
    def __init__(self, dbweir, *arguments, token=TOKEN, env=None, tls=None):
        env = {**(env or {}), **({"DBWEIR_TOKEN": token} if token else {})}
        self.run = dbweir.start(*arguments, "--listen", "127.0.0.1:0", env=env)
        self.run.says("the console is at")
        self.url, port = re.search(r"at (https?://127\.0\.0\.1:(\d+)/)", self.run.err).groups()
        self.port, self.token, self._tls = int(port), token, tls

    def send(self, method, path, body=None, headers=None):
        """Gives the status and the text. A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        if self._tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self._tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request(method, path, body, {k: v for k, v in headers.items() if v})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def __call__(self, method, path, body=None, status=200, headers=None):
        got, text = self.send(
            method, path, json.dumps(body) if isinstance(body, dict) else body, headers
        )
        assert got == status, f"{method} {path}: {text}"
        answer = json.loads(text) if text else None
        check_against_document(method, path, got, answer)
        return answer

    def jobs(self):
        return {job["name"]: job for job in self("GET", JOBS)["jobs"]}

    def until(self, name, condition):
        """Gives the job once it is in that stage, or once the function holds for it."""
        seen = []

        def holds():
            seen.append(job := self.jobs().get(name))
            return job and (condition(job) if callable(condition) else job["stage"] == condition)

        self.run.until(holds, f"job {name} to be {condition}")
        return seen[-1]

    def task(self, name, task):
        path = f"{JOBS}/{name}/{task}"
        self("POST", path, status=202)
        self.run.until(lambda: self("GET", path)["state"] != "running", task)
        return self("GET", path)

    def metrics(self):
        lines = self.send("GET", "/metrics")[1].splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}

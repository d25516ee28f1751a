"""A stand-in for the Messages API that plays scripts.

It keeps no state. It finds the newest user text that contains a script's key, and plays the turn whose
index is the number of assistant messages since. Past the end of a script it says "done".
"""

import http.server
import json
import os
import threading
import time
import uuid


def tool(name, /, **arguments):
    """One tool call. A turn is a call, a string, a pause, or a list of those."""
    return {"type": "tool_use", "name": name, "input": arguments}


def pause(seconds):
    """Holds back the turn that it is part of."""
    return {"type": "pause", "seconds": seconds}


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def next_turn(scripts, request):
    answered = 0
    for message in reversed(request["messages"] if request.get("tools") else []):
        answered += message["role"] == "assistant"
        for block in reversed(blocks(message) if message["role"] == "user" else []):
            text = block.get("text", "")
            if text.lstrip().startswith(("<system-reminder>", "<task-notification>")):
                continue
            if "Respond with TEXT ONLY" in text:  # /compact and "Summarize from here"
                return "<summary>SCRIPTED SUMMARY</summary>"
            for key in sorted(scripts, key=len, reverse=True):
                if key in text or (key.startswith("/") and "<command-name>" in text):
                    return scripts[key][answered] if answered < len(scripts[key]) else "done"
    return "done"


def play(turn):
    """Waits out the turn's pauses, and returns its content blocks."""
    parts = turn if isinstance(turn, list) else [turn]
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    time.sleep(sum(part["seconds"] for part in parts if part["type"] == "pause"))
    return [part for part in parts if part["type"] != "pause"] or play("done")


def message(model, content=(), stop_reason=None):
    return {
        "id": "msg_" + uuid.uuid4().hex,
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": list(content),
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 10, "output_tokens": 1},
    }


def stream(parts, model):
    yield {"type": "message_start", "message": message(model)}
    for index, part in enumerate(parts):
        if part["type"] == "text":
            start, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part["text"]}
        else:
            start = {"id": "toolu_" + uuid.uuid4().hex[:24], **part, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if any(part["type"] == "tool_use" for part in parts) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


def busy():
    """The seconds of CPU time that the whole machine has used."""
    with open("/proc/stat") as totals:
        user, nice, system = map(int, totals.readline().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


class Model(http.server.ThreadingHTTPServer):
    def __init__(self, scripts, log):
        super().__init__(("127.0.0.1", 0), Handler)
        self.scripts, self.log, self.lock = scripts, log, threading.Lock()

    def answer(self, request, arrived):
        with self.lock, open(self.log, "a") as log:
            log.write(json.dumps({"arrived": arrived, "busy": busy(), "request": request}) + "\n")
        if not request.get("stream"):
            return "application/json", json.dumps(message(request["model"], play("done"), "end_turn"))
        events = stream(play(next_turn(self.scripts, request)), request["model"])
        return "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


class Handler(http.server.BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        arrived = time.time()
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        kind, body = "application/json", '{"input_tokens": 10}'
        if self.path.split("?")[0].endswith("/messages"):
            kind, body = self.server.answer(request, arrived)
        try:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())
        except ConnectionError:
            pass  # The user interrupted a pause.

#!/usr/bin/env python3
"""usage: browse FILE

Opens a report in headless Chromium, and prints as JSON what it shows, what it logged and what
it requested. It talks to the browser over pipes. CHROMIUM names another browser.
"""
import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

READ_PAGE = """
const all = (query, under = document) => [...under.querySelectorAll(query)];
const figures = under =>
    Object.fromEntries(all('[data-key]', under).map(cell => [cell.dataset.key, cell.textContent]));
({
    headline: all('h1')[0].textContent,
    figure: all('#figure b').map(each => each.textContent),
    advice: all('.advice').map(figures),
    cards: all('.card').map(figures),
    tables: Object.fromEntries(all('table').map(each => [each.id, all('tbody tr', each).map(figures)])),
    arrows: all('.arrow').length,
    flames: all('#flames div').map(each => each.title),
    tags: [...new Set(all('*').map(each => each.localName))],
    overflows: document.documentElement.scrollWidth > innerWidth,
})
"""


class Browser:
    def __init__(self, profile):
        program = os.environ.get("CHROMIUM") or shutil.which("chromium") or "chromium-browser"
        flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
            --disable-background-networking --disable-component-update --remote-debugging-pipe""".split()
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # It reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags,
             "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.messages, self.session, self.calls = b"", [], {}, 0

    def wait_for(self, key, value):
        while not (found := [each for each in self.messages if each.get(key) == value]):
            self.unread += self.process.stdout.read(65536) or sys.exit("browse: Chromium ended")
            *whole, self.unread = self.unread.split(b"\0")
            self.messages += map(json.loads, whole)
        return found[0]

    def call(self, method, **params):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        return self.wait_for("id", self.calls)["result"]

    def events(self, *methods):
        return [each["params"] for each in self.messages if each.get("method") in methods]


def read_page(browser, url):
    target = browser.call("Target.createTarget", url="about:blank")
    browser.session = browser.call("Target.attachToTarget", flatten=True, **target)
    for domain in "Log", "Network", "Runtime":
        browser.call(f"{domain}.enable")
    browser.call("Page.navigate", url=url)
    browser.call("Runtime.evaluate", awaitPromise=True, expression="""
        new Promise(done => document.readyState == 'complete' ? done() : onload = () => done())""")
    page = browser.call("Runtime.evaluate", expression=READ_PAGE, returnByValue=True)["result"]["value"]
    page["logged"] = browser.events("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
    requests = [each["request"]["url"] for each in browser.events("Network.requestWillBeSent")]
    page["requests"] = [each for each in requests if each != url]
    return page


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            print(json.dumps(read_page(browser, pathlib.Path(sys.argv[1]).resolve().as_uri())))
        finally:
            browser.process.terminate()
            browser.process.wait()


main()

"""Asks the page for its views and for exports over HTTP. As a program, it does so until killed."""

import datetime
import itertools
import sys
import time
import urllib.request
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

DAY_S = 86400
BETWEEN_VIEWS_S, BETWEEN_EXPORTS_S, EXPORTED_DAYS = 0.5, 5, 90


def fetch(address, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{address}/{path}") as answer:
        return answer.read()


def views():
    now_s = round(time.time())
    paths = ["", "api/site", "api/alerts", "api/lots", "api/lot?lot=A"]
    paths += [f"api/{each}?bin=north" for each in ("bin", "map", "forecasts", "sniffs")]
    spans = (f"from_s={now_s - days * DAY_S}&before_s={now_s}" for days in (1, 30, 365))
    return paths + [f"api/curves?bin=north&{each}" for each in spans]


def keep_fetching(address, paths, pause_s, word):
    for path in itertools.cycle(paths):
        fetch(address, path)
        sys.stdout.write(f"{word}\n")
        sys.stdout.flush()
        time.sleep(pause_s)


def main(address):
    first = datetime.datetime.now(datetime.UTC) - datetime.timedelta(EXPORTED_DAYS)
    export = f"files/export?what=readings&form=csv&bin=north&first={first:%F}"
    jobs = (views(), BETWEEN_VIEWS_S, "view"), ([export], BETWEEN_EXPORTS_S, "export")
    pool = ThreadPoolExecutor()
    running = [pool.submit(keep_fetching, address, *each) for each in jobs]
    for failed in wait(running, return_when=FIRST_EXCEPTION).done:
        print(f"failed: {failed.exception()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])

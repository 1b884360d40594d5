import json
from pathlib import Path
from urllib.request import urlopen

API = "SERVICE/api/v1"
file = Path("scores.json")

if file.exists():
    copy = json.loads(file.read_text())
else:
    with urlopen(f"{API}/export") as export:
        scores = {score["target"]: score for score in map(json.loads, export)}
        copy = {"cursor": export.headers["Feed-Cursor"], "scores": scores}

has_more = True
while has_more:
    with urlopen(f"{API}/changes?copy=true&cursor={copy['cursor']}") as answer:
        page = json.load(answer)
    for change in page["changes"]:
        if "current" in change:
            copy["scores"][change["current"]["target"]] = change["current"]
    copy["cursor"], has_more = page["next_cursor"], page["has_more"]

file.write_text(json.dumps(copy))

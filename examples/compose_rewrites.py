"""Compose rewrites.jsonl: `python examples/compose_rewrites.py [FOLDER]`."""

import json
import sys
from pathlib import Path
from random import Random

KINDS = ("blue", "large", "oak", "travel", "wool", "steel", "folding", "red", "spare", "cotton")
THINGS = ("kettle", "lamp", "backpack", "blanket", "desk", "mug", "jacket", "chair", "rug", "tent")
OPENINGS = ("Do you sell the {}?", "I am looking for the {}.", "Hi, I ordered the {} last week.")
ANSWERS = ("Yes, we have that.", "Let me look it up.", "Thanks. How can I help?", "Good choice!")
TURNS = (
    ("How much is it?", "How much is the {}?"),
    ("Can I return it?", "Can I return the {}?"),
    ("When will it arrive?", "When will the {} arrive?"),
    ("Is there a warranty?", "Is there a warranty on the {}?"),
    ("Does that come gift wrapped?", "Does the {} come gift wrapped?"),
    ("It arrived damaged.", "The {} arrived damaged."),
    ("I forgot my password.", "I forgot my password."),
    ("Do you accept PayPal?", "Do you accept PayPal?"),
)
COUNT = 300


def main(folder: Path) -> None:
    random, lines = Random(0), dict[str, None]()
    while len(lines) < COUNT:
        product = " ".join([*random.sample(KINDS, random.randint(0, 1)), random.choice(THINGS)])
        turn, rewrite = random.choice(TURNS)
        context = [random.choice(OPENINGS).format(product), random.choice(ANSWERS), turn]
        lines[json.dumps({"context": context, "rewrite": rewrite.format(product)}) + "\n"] = None
    (folder / "rewrites.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)

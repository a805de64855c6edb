"""A glossary, or a folder of help articles, as entries."""

import gzip

import pytest

from rsel.core.errors import DataError
from rsel.data.knowledge import read_knowledge

GLOSSARY = [("RMA", "A return, once approved."), ("SKU", "The code of a product.")]
LINES = "".join(f'{{"key": "{key}", "text": "{text}"}}\n' for key, text in GLOSSARY)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.jsonl", LINES),
        ("g.txt", LINES),
        ("g.jsonl.gz", LINES),
        (
            "g.csv",
            '\ufeffTerm,Is\r\nRMA,"A return, once approved."\r\n,\r\nSKU,The code of a product.',
        ),
        ("g.csv", "RMA;A return, once approved.\nSKU;The code of a product.\n"),
        ("g.csv", "RMA|A return, once approved.\nSKU|The code of a product.\n"),
        ("g.csv", "RMA\tA return, once approved.\nSKU\tThe code of a product.\n"),
        ("g.csv", "Terms\n\nTERM;Is\nRMA;A return, once approved.\nSKU;The code of a product."),
        ("g.csv", "Terms;\n;\nterm;is\nRMA;A return, once approved.\nSKU;The code of a product."),
        ("g.tsv", "RMA\tA return, once approved.\nSKU\tThe code of a product.\n"),
        ("g.txt", "RMA: A return, once approved.\n\nSKU: The code of a product.\n"),
        ("g.md", "# Terms\n- **RMA**: A return, once approved.\n- **SKU**: The code of a product."),
        ("g.md", "# Terms\n## RMA\nA return,\nonce approved.\n## SKU\nThe [code](x) of a product."),
        ("g.html", "<h2>RMA</h2><p>A return, once approved.<h2>SKU</h2>The code of a product."),
    ],
)
def test_a_glossary(tmp_path, name, text):
    pack = gzip.compress if name.endswith(".gz") else bytes
    (tmp_path / name).write_bytes(pack(text.encode()))
    assert read_knowledge(tmp_path / name) == GLOSSARY


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "between"), [("g.csv", ";"), ("g.tsv", "\t"), ("g.txt", ": ")])
def test_a_glossary_as_windows_saves_it(tmp_path, name, between, encoding):
    facts = [("Rückgabe", "Sie können Bücher für 30 Tage zurückgeben."), ("Größe", "S, M oder L.")]
    (tmp_path / name).write_bytes("\r\n".join(map(between.join, facts)).encode(encoding))
    assert read_knowledge(tmp_path / name) == facts


def test_each_file_of_a_folder_is_an_article_under_its_title(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "loop").symlink_to(tmp_path)
    for name, text in {
        "a.md": "# Returns\nWithin 30 days.\n## Labels\nThey are free.",
        "b.md": "---\ntitle: 'Gift cards'\n---\nThey never expire.",
        "c.html": "<html><head><title>Sizes</title><script>x()</script></head><p>S &amp; M</p>",
        "empty.md": "",
        "logo.png": "not read",
        ".hidden.md": "Not read either.",
        "more/late-parcels.txt": "Status: call us.",
    }.items():
        (tmp_path / name).write_text(text)
    notes = []
    assert read_knowledge(tmp_path, notes.append) == [
        ("Returns", "Within 30 days."),
        ("Returns", "Labels\nThey are free."),
        ("Gift cards", "They never expire."),
        ("Sizes", "S & M"),
        ("late parcels", "Status: call us."),
    ]
    assert len(notes) == 1 and "empty.md" in notes[0] and "logo.png" in notes[0]


@pytest.mark.parametrize(
    "line", [b"{", b"[1]", b'{"key": "a"}', b'{"key": 1, "text": ""}', b"\xff"]
)
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "k.jsonl").write_bytes(b'{"key": "a", "text": "b"}\n\n' + line)
    with pytest.raises(DataError, match="k.jsonl:3"):
        read_knowledge(tmp_path / "k.jsonl")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("k.jsonl", "", "file is empty"),
        ("k.jsonl", '{"key": "a", "text": " . "}', "file is empty"),
        ("k.csv", "term,definition\n", "file is empty"),
        ("k.md", "# A title alone\n", "file is empty"),
        ("k.csv", "a,b\nc\n", "k.csv:2: this row has one column"),
        ("k.csv", 'a,b\nc,"d\n', "k.csv:2: a quote is not closed"),
        ("k.csv", "RMA\nSKU\n", "k.csv: the table has one column"),
        ("k.pdf", "%PDF-1.4", "Markdown, HTML or text"),
    ],
)
def test_a_file_without_knowledge_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(DataError, match=message):
        read_knowledge(tmp_path / name)


def test_an_empty_path_is_not_the_current_folder():
    with pytest.raises(DataError, match="path is empty"):
        read_knowledge("")

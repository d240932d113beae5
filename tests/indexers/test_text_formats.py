from email.message import EmailMessage

import pytest

from core.errors import InvalidInput
from core.text.outline import outline
from tests.files import outlook, pdf, read, text_of


def test_a_page_is_read_without_its_scripts_and_navigation():
    (page,) = read(
        "a.html",
        """<title>Yard &amp; Co</title><nav><a>Home</a></nav><div class="breadcrumb">You</div>
        <h1>Rates<a class="headerlink">¶</a></h1><script>track()</script><!-- draft -->
        <p>Up to 10<sup>3</sup> <b>kg</b>s<br>a day.<p hidden>Old
        <ul><li>Crane<li>Dock</ul><pre># not a heading</pre>
        <table><tr><th>Site<th>Fee<tr><td rowspan=2>Oslo<td><p>5<p>net<tr><td>6</table>""",
    ).documents
    assert page.title == "Yard & Co"
    assert page.text.split("\n\n") == [
        *("# Rates", "Up to 10^3 kgs\na day.", "- Crane\n- Dock", "```\n# not a heading\n```"),
        "| Site | Fee |\n| --- | --- |\n| Oslo | 5 net |\n| Oslo | 6 |",
    ]


@pytest.mark.parametrize(
    ("head", "text", "encoding"),
    [
        ("<meta charset=gb2312>", "朱镕基", "gbk"),
        ('<META http-equiv=Content-Type content="text/html; charset=latin1">', "“é”", "cp1252"),
        ('<?xml version="1.0" encoding="Shift_JIS"?>', "東京", "shift_jis"),
        ("<!-- <meta charset=gbk> -->", "é", "utf-8"),
        ("<meta charset=gbk>", "é", "utf-16"),
    ],
)
def test_a_page_is_read_in_its_declared_charset(head, text, encoding):
    assert text_of("a.htm", f"{head}<p>{text}".encode(encoding)) == text


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.html", "a.py", "a.rst", "a.md"])
def test_a_legacy_encoding_is_refused_until_named_and_then_spares_utf8_files(name):
    with pytest.raises(InvalidInput, match=f"{name} isn't UTF-8.*--encoding"):
        read(name, "café".encode("cp1252"))
    for saved_as in ("cp1252", "utf-8", "utf-16"):
        assert "café" in text_of(name, "café".encode(saved_as), encoding="cp1252")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<head><script src="a.js"/><title/></head><p>Text', "Text"),
        ("<del>100</del><ins>80</ins>", "~~100~~ 80"),
        ('<span style="display:none">99</span>10<sup>-3</sup>', "10^-3"),
        ('<div style="DISPLAY: none">Old</div>New', "New"),
        ("<style>.a{display:none}.a.on{display:block}</style><p class=a>1<p class='a on'>2", "2"),
        ("<style>@media print{p{display:none}}</style><p>On screen<div>Too", "On screen\n\nToo"),
        ("<style>#app{display:none}</style><div id=app>Shown by a script", "Shown by a script"),
        ('<b style="text-decoration:line-through">80</b>65', "~~80~~ 65"),
        ("N <input value=37><input type=password value=x><input type=hidden value=y>", "N 37"),
        ("<input type=radio checked>A<select><option>S<option selected>L</select>", "[x] A L"),
        ('<a href="../b c.html">B</a> <a href="#top">Top</a>', "[B](../b%20c.html) Top"),
        ('<h2><a href="b.html">B</a></h2><a href="javascript:go()">Go</a>', "## B\n\nGo"),
        ("<table><tr><th>Town<td>Oslo<tr><th>Staff<td>4</table>", "Town: Oslo\nStaff: 4"),
        (
            "<table><tr><th rowspan=2>A<th colspan=2>B<tr><th>x<th>y<tr><td>1<td colspan=2>50",
            "| A | B x | B y |\n| --- | --- | --- |\n| 1 | 50 |  |",
        ),
        ("<table><td><h3>A</h3><td>B<tr><td>5<td>9</table>", "| A | B |\n| --- | --- |\n| 5 | 9 |"),
    ],
)
def test_markup_neither_hides_text_nor_runs_figures_together(html, expected):
    assert text_of("a.xhtml", html) == expected


def test_a_mail_with_odd_headers_is_still_read():
    data = "From: Smith, Jo <J@example.org>\nMessage-ID: <>\nSubject: =?gb2312?B?1uzpRrv5?=\n\nHi"
    metadata = read("a.eml", data).documents[0].metadata
    assert (metadata["from"], metadata["subject"]) == ("j@example.org", "朱镕基")


def test_front_matter_becomes_metadata_as_it_was_typed():
    text = "---\r\ntitle: Leave\ndate: 2026-05-01\nland: NO\nzip: 0123\nn: [1, true]\n---\r\nText"
    (document,) = read("a.md", text).documents
    typed = {"title": "Leave", "date": "2026-05-01", "land": "NO", "zip": "0123", "n": [1, True]}
    assert (document.title, document.metadata) == ("Leave", typed)


@pytest.mark.parametrize("matter", ["a: [", "a: &x [1]\nb: *x", "a: !!python/name:os.system"])
def test_unusable_front_matter_stays_text_with_a_warning(matter):
    reading = read("a.md", f"---\n{matter}\n---\nText")
    assert matter in reading.documents[0].text and "front matter" in reading.warnings[0]


def test_comments_in_code_are_no_headings_but_rst_titles_are():
    assert [s.headings for s in outline(text_of("a.py", "# setup\nx = '```'\n\n# run"))] == [()]
    rst = "=====\nGuide\n=====\n\nIntro\n\nUse\n~~~\nLike so::\n\n  # comment\n  run()"
    assert [s.headings for s in outline(text_of("a.rst", rst))] == [("Guide",), ("Guide", "Use")]


def mail():
    message = EmailMessage()
    message["From"], message["To"] = "Mara Ø <Mara@example.org>", "a@example.org, b@example.org"
    message["Subject"], message["Date"] = "Café", "Fri, 01 May 2026 09:30:00 +0200"
    message.set_content("This mail has a version in HTML, which you should read instead.")
    message.add_alternative("<p>The café opens at nine.", subtype="html", charset="latin-1")
    message.add_attachment(b"%PDF-", "application", "pdf", filename="plan.pdf")
    message.add_attachment(b"Item,Price\nLadder,88", "text", "csv", filename="q.csv", cid="<q>")
    message.add_attachment(
        pdf(["#Terms", "", "Net 30 days."]), "application", "pdf", filename="t.pdf"
    )
    return message.as_bytes()


def test_a_mails_headers_become_metadata_and_its_attachments_are_read():
    reading = read("a.eml", mail())
    (document,) = reading.documents
    assert document.metadata == {
        "from": "mara@example.org",
        "to": ["a@example.org", "b@example.org"],
        "subject": "Café",
        "date": "2026-05-01T09:30:00+02:00",
        "attachments": ["plan.pdf", "q.csv", "t.pdf"],
    }
    assert document.text.startswith("From: Mara Ø <")
    assert document.text.split("\n\n")[1:] == [
        *("The café opens at nine.", "# Attachment: q.csv", "Item: Ladder; Price: 88"),
        *("# Attachment: t.pdf", "## Terms", "Net 30 days."),
    ]
    assert document.warnings == [
        "An attachment isn't read: plan.pdf is truncated. Copy or save it again."
    ]


def test_an_outlook_message_reads_like_any_mail():
    fields = {0x37: "Café", 0xC1A: "Mara", 0xC1F: "mara@example.org", 0x1000: "It opens at nine."}
    attached = {0x3707: "q.csv", 0x3701: b"Item,Price\nLadder,88"}, {0x3001: "Re: Ladders"}
    (document,) = read("a.msg", outlook(fields, *attached)).documents
    assert (document.title, document.metadata["from"]) == ("Café", "mara@example.org")
    assert document.text.endswith("nine.\n\n# Attachment: q.csv\n\nItem: Ladder; Price: 88")
    assert "Re: Ladders isn't read" in document.warnings[0]


@pytest.mark.parametrize(
    ("data", "cause"), [(mail()[:-60], "truncated"), (b"Hi", "isn't an email")], ids=range(2)
)
def test_a_bad_mail_is_refused(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read("a.eml", data)

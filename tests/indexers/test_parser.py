import signal

import pytest

from core.errors import InvalidInput
from indexers.contracts import File, FileLimits
from indexers.parsers.process import ParserProcess
from tests.files import SCAN, pdf, saved, scanned, word, workbook

GOOD = File("a.docx", "a.docx", word("Fine."))


@pytest.mark.parametrize(
    ("fault", "timeout_s", "cause"),
    [(signal.SIGSTOP, 0.2, "couldn't be read within 0.2 s"), (signal.SIGSEGV, 60, "crashed")],
)
def test_a_parser_that_hangs_or_crashes_costs_only_its_file(fault, timeout_s, cause):
    with ParserProcess() as parser:
        parser.read(GOOD)
        parser.process.send_signal(fault)
        with pytest.raises(InvalidInput, match=f"b.docx {cause}"):
            parser.read(File("b.docx", "b.docx", GOOD.data, limits=FileLimits(timeout_s=timeout_s)))
        assert parser.read(GOOD).documents[0].text == "Fine."


def test_a_small_file_that_needs_much_memory_is_refused():
    page = b"<table>" + b"<tr><td colspan=1000 rowspan=1000>x<td>y" * 3000
    with ParserProcess() as parser, pytest.raises(InvalidInput, match="max_memory_bytes"):
        parser.read(File("a.html", "a.html", page, limits=FileLimits(max_memory_bytes=2**28)))


def test_ocr_reports_each_page_and_can_be_stopped_between_them():
    steps, scan = [], scanned(pdf(["The kiln is fired on Mondays."]), height=0.15)

    def stop(*step):
        raise KeyboardInterrupt

    with ParserProcess() as parser:
        with pytest.raises(KeyboardInterrupt):
            parser.read(File("a.pdf", "a.pdf", pdf(SCAN), progress=stop))
        read = parser.read(File("b.pdf", "b.pdf", scan, progress=lambda *s: steps.append(s)))
    assert read.documents[0].text.startswith("The kiln is fired on Mondays.")
    assert steps == [("OCR of b.pdf", 0, 1)]


def test_a_librarys_own_failure_names_the_file():
    data = saved(workbook(A=[[1]])).replace(b"xl/workbook.xml", b"xl/workbank.xml")
    with ParserProcess() as parser, pytest.raises(InvalidInput, match=r"a\.xlsx is damaged"):
        parser.read(File("a.xlsx", "a.xlsx", data))


def test_modules_among_the_users_files_are_not_imported(tmp_path, monkeypatch):
    (tmp_path / "mammoth.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    with ParserProcess() as parser:
        assert parser.read(GOOD).documents

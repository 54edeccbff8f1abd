# SPDX-License-Identifier: GPL-2.0
"""The real series: its files agree, it applies, and it is fit to be posted."""

import re
import shutil

import pytest

from series import export, packages, sources, store, trees
from series.checks import applying, reverts
from series.host import REPO, attempt

MAILS = {trees.subject(mail): mail for mail in sorted(REPO.glob("series/*/*.patch"))}


def test_a_refresh_would_change_nothing():
    want = export.everything(trees.series(), REPO)
    have = export.plain_files_on_disk(REPO) | {
        str(file.relative_to(REPO)): file.read_bytes().decode()
        for file in (REPO / "series").rglob("*") if file.is_file()}
    if trees.version(trees.base()) != sources.recorded_base():
        # On another base, the blob ids and line numbers in the mails may differ.
        have, want = ({name: re.sub(r"^(index|@@) .*", "", text, flags=re.M)
                       for name, text in files.items() if name != "series/base"}
                      for files in (have, want))
    assert not export.differences(have, want)


def test_the_shell_sorts_the_postings_as_we_do():
    numbers = [name.partition("-")[0] for name in trees.postings()]
    assert all(re.fullmatch(r"\d\d", number) for number in numbers)
    assert len(set(numbers)) == len(numbers)


def test_the_series_and_each_posting_apply():
    assert not [text for passed, text in applying.check_bases() if not passed]


def test_a_patch_out_of_order_is_rejected():
    backwards = dict(reversed(trees.postings().items()))
    assert applying.first_reject(applying.base_files(), backwards)


@pytest.mark.parametrize("posting", trees.postings())
def test_cover_letter(posting):
    letter = (REPO / "series" / posting / "cover-letter.txt").read_text().partition("\n---\n")[0]
    for needed in (r"^Subject: \S+ ", re.escape(sources.recorded_base()), "LLM|language model",
                   "silicon|real hardware"):
        assert re.search(needed, " ".join(letter.split()))


def test_trailers():
    for mail in MAILS.values():
        message = mail.read_text().partition("\n---\n")[0]
        assert "\nAssisted-by: LLM" in message, mail
        assert not re.search("^(Signed-off|Reviewed|Tested|Acked)-by:", message, re.M), mail


def test_every_fix_names_its_test():
    assert reverts.guards().keys() <= MAILS.keys()
    assert {subject for subject, mail in MAILS.items() if "\nFixes: " in mail.read_text()
            and not subject.startswith("Documentation")} <= reverts.guards().keys()


def test_the_patches_that_put_faults_back_still_apply():
    patches = sorted(reverts.FIXES.glob("*/*.patch"))
    assert {patch for patch in patches if patch.parent.name == "undo"} <= set(
        map(reverts.undo_patch, reverts.guards()))
    with store.slot("am", trees.series().tip) as slot:
        assert not [patch.name for patch in patches
                    if slot.attempt("apply", "--check", patch).returncode]


def test_every_file_has_a_mailing_list():
    """One file stands for a folder of tests. "THE REST" is MAINTAINERS' catch-all."""
    series = trees.series()
    files = {re.sub(r"(tests|pmu-events|selftests/\w+)/.*", r"\1", name): name
             for name in series.changed("A")}
    with store.slot("am", series.tip) as slot:
        for name in files.values():
            lists = attempt(["perl", "scripts/get_maintainer.pl", "--no-git", "--no-git-fallback",
                             "--no-m", "--no-r", "--file", name], cwd=slot.src)
            assert re.search(r"list[^:\n]*:(?!THE REST)", lists.stdout), name


def test_the_new_pages_build_without_a_warning(tmp_path):
    packages.need("docs")
    series = trees.series()
    pages = [name for name in series.changed("A") if name.endswith(".rst")]
    assert pages
    book = tmp_path / "Documentation"
    book.mkdir()
    (book / "index.rst").write_text("Pages\n=====\n\n.. toctree::\n   :glob:\n\n   *\n")
    (book / "planted.rst").write_text("Planted\n=======\n\nAn *unclosed emphasis.\n")
    with store.slot("am", series.tip) as slot:
        shutil.copy(slot.src / "MAINTAINERS", tmp_path)
        for page in pages:
            shutil.copy(slot.src / page, book)
        done = attempt(["sphinx-build", "-q", "-c", slot.src / "Documentation", book,
                        tmp_path / "html"], cwd=slot.src, env={"srctree": str(slot.src)})
    assert not done.returncode, done.stderr
    # The other warnings are about missing image converters, which no page here needs.
    assert set(re.findall(r"([\w-]+)\.rst:", done.stderr)) == {"planted"}, done.stderr

# SPDX-License-Identifier: GPL-2.0
"""A skipped test is a failure, and the run ends with what it left out and one line of totals."""

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skipped test is not a pass: {report.longrepr}"


def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        stats = config.pluginmanager.get_plugin("terminalreporter").stats
        remarks = {(name, text) for kind in ("passed", "failed") for report in stats.get(kind, [])
                   for name, text in getattr(report, "user_properties", ())
                   if name in ("differential", "left out")}
        for name, text in sorted(remarks):
            print(f"{name}: {text}")
        count = {kind: len(stats.get(kind, [])) for kind in ("passed", "failed", "error")}
        print(f"{count['passed']} passed, {count['failed'] + count['error']} failed")

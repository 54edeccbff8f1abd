# SPDX-License-Identifier: GPL-2.0
# Settings such as MACHINE= reach the tools through the environment.

# Debian's own Python, because that is the one for which apt installs modules.
# It replaces the shell, so that it gets the signals that make passes on.
PYTHON := exec env PYTHONPATH="$$PWD/tools" PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3

# The guest's shell expands the $ in a command, not make.
override CMD := $(value CMD)
export CMD
unexport MAKEFLAGS
MAKEOVERRIDES :=

CHECKS := check-builds check-bases check-stable check-reverts

.PHONY: $(CHECKS) check-suites dist help run shell test kunit lint bench conformance tree refresh objects qemu

help:
	@cat tools/series/help.txt
	@$(PYTHON) -m pmusim machines

dist:
	git archive --prefix=pmu-series/ --output=pmu-series.tar.gz HEAD

run shell:
	@$(PYTHON) -m pmusim $@

bench conformance:
	@$(PYTHON) -m pmusim.$@

check-suites:
	@$(PYTHON) -m pmusim.suites

$(CHECKS):
	@$(PYTHON) -m series.checks $(@:check-%=%)

test kunit lint tree refresh objects qemu:
	@$(PYTHON) -m series $@

# SPDX-License-Identifier: GPL-2.0
"""Test suites from the kernel's own tree, on mainline and on the series."""

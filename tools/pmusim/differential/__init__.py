# SPDX-License-Identifier: GPL-2.0
"""The same random episodes on mainline and on the series. See project/differential.md."""

"""Which phrases stand in more of a period's rows than chance allows, given the period before."""

import numpy as np

from dacombo.analysis.cells import NO_CELL, Cells
from dacombo.analysis.mentions import Mentions
from dacombo.core.arrays import Floats, Indices, Mask

FALSE_ALARMS = 0.1  # at most this share of periods in which nothing changed name anything
_NEGLIGIBLE = 1e-6  # of a tail's sum


def rises(mentions: Mentions, cells: Cells, rows: Indices) -> tuple[Floats, Mask]:
    """For each entry, its p-value and whether it rose. One period's groups are tested together."""
    p_values, is_rising = np.ones(len(mentions.counts)), np.zeros(len(mentions.counts), bool)
    later = np.flatnonzero(cells.previous != NO_CELL)
    if not len(later):
        return p_values, is_rising
    following = np.full(len(cells), NO_CELL)
    following[cells.previous[later]] = later
    entries = np.flatnonzero(mentions.set_of < len(cells))
    entries = entries[mentions.phrases.may_rise[mentions.phrase_of[entries]]]

    # A phrase that has vanished was tested too: chance might have put its rows in the later period.
    tested = entries[cells.previous[mentions.set_of[entries]] != NO_CELL]
    vanished = entries[following[mentions.set_of[entries]] != NO_CELL]
    next_cells = following[mentions.set_of[vanished]]
    has_vanished = mentions.count(mentions.phrase_of[vanished], next_cells) == 0
    phrases = mentions.phrase_of[np.r_[tested, vanished[has_vanished]]]
    now = np.r_[mentions.set_of[tested], next_cells[has_vanished]]
    before = cells.previous[now]
    counts, earlier = mentions.count(phrases, now), mentions.count(phrases, before)

    periods = cells.period_ranks[now]
    order = periods.argsort()
    thresholds = np.zeros(len(now))
    for own in np.split(order, np.flatnonzero(np.diff(periods[order])) + 1):
        totals = counts[own] + earlier[own]
        thresholds[own] = threshold(totals, rows[now[own]], rows[before[own]])
    found = fisher(counts, earlier, rows[now], rows[before])
    p_values[tested], is_rising[tested] = found[: len(tested)], (found <= thresholds)[: len(tested)]
    return p_values, is_rising


def fisher(counts: Indices, earlier: Indices, rows: Indices, earlier_rows: Indices) -> Floats:
    """The p-values of Fisher's exact test, one-sided. A share that did not rise gets 1."""
    found = np.ones(len(counts))
    rose = np.flatnonzero(counts * earlier_rows > earlier * rows)
    with_now, with_before = counts[rose], earlier[rose]
    without_now, without_before = rows[rose] - with_now, earlier_rows[rose] - with_before
    table = np.stack([with_now, with_before, without_now, without_before])

    log_factorials = np.r_[0, np.log(np.arange(1, table.sum(0).max(initial=0) + 1)).cumsum()]
    margins = table[[0, 2, 0, 1]] + table[[1, 3, 2, 3]]
    logs = log_factorials[margins].sum(0) - log_factorials[table].sum(0)
    terms = np.exp(logs - log_factorials[table.sum(0)])
    found[rose] = terms
    # Each further term is of the table with one more row now, and one fewer before.
    while len(rose):
        terms = terms * table[1] * table[2] / (table[0] + 1) / (table[3] + 1)
        found[rose] += terms
        goes_on = terms > _NEGLIGIBLE * found[rose]
        rose, terms = rose[goes_on], terms[goes_on]
        table = table[:, goes_on] + np.array([[1], [-1], [-1], [1]])
    return found


def threshold(totals: Indices, rows: Indices, earlier_rows: Indices) -> float:
    """The p-value up to which a rise is beyond chance, among phrases with these total counts.

    Bonferroni's bound, over only the phrases that are common enough to reach it (Tarone 1990).
    """
    now = np.minimum(totals, rows)
    least = np.sort(fisher(now, totals - now, rows, earlier_rows))
    tests = np.arange(1, len(least) + 2)
    can_reach = least.searchsorted(FALSE_ALARMS / tests, "right")
    return float(FALSE_ALARMS / tests[np.argmax(can_reach <= tests)])

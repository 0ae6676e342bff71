"""Part files and the bookkeeping of runs."""

from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from ampsweep.schema.resolve import resolve
from ampsweep.sweep import parts
from ampsweep.sweep.batch import Place, Site, Work, execute
from ampsweep.sweep.ledger import Ledger
from support.workspace import PROBE

MODEL = resolve(PROBE | {"alpha": 0.5, "N": 100, "traces": True, "risk": 0.2}).model({})
SITE = Site(MODEL, 0, Place("", 100, 0.5))
spans = st.tuples(st.integers(0, 30), st.integers(1, 10)).map(lambda pair: range(pair[0], sum(pair)))


def table(ledger, seeds):
    return ledger.table({(100, 0.5): Work(SITE, seeds)}, MODEL.measured)


def ledger_of(stretches, writer=None):
    ledger = Ledger(writer=writer)
    for batch in execute([Work(SITE, seeds) for seeds in stretches]):
        ledger.add(batch)
    return ledger


@given(st.lists(spans, max_size=6), spans)
def test_each_seed_is_either_missing_or_counted_once(stretches, wanted):
    ledger, done = ledger_of(stretches), {seed for seeds in stretches for seed in seeds}
    missing = [seed for work in ledger.missing(Work(SITE, wanted)) for seed in work.seeds]
    assert missing == [seed for seed in wanted if seed not in done]
    whole = table(ledger_of([wanted]), wanted).set_index("seed")["luck"]
    assert table(ledger, wanted).set_index("seed")["luck"].equals(whole.drop(missing))


def test_errors_are_missing_only_when_they_are_retried():
    records = ledger_of([range(30)]).records[SITE.label]
    failed = table(Ledger(records), range(30)).query("status == 'error'")["seed"].tolist()
    assert failed and not Ledger(records).missing(Work(SITE, range(30)))
    gaps = Ledger(records, retry_errors=True).missing(Work(SITE, range(30)))
    assert [seed for work in gaps for seed in work.seeds] == failed


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255), st.booleans())
def test_a_damaged_part_loses_runs_but_never_changes_one(tmp_path_factory, where, bits, truncate):
    folder = tmp_path_factory.mktemp("parts")
    with closing(parts.Writer(folder)) as writer:
        ledger = ledger_of([range(n, n + 5) for n in range(0, 20, 5)], writer)
    whole, content = table(ledger, range(20)), bytearray(writer.path.read_bytes())
    place = int(where * len(content))
    if truncate or not bits:
        del content[place:]
    else:
        content[place] ^= bits
    writer.path.write_bytes(content)

    left = table(Ledger(parts.read(folder)), range(20))
    before = sum(
        len(record.seeds) for record in ledger.records[SITE.label] if sum(record.source[1:]) <= place
    )
    assert len(left) == (before if truncate or not bits else 15)
    expected = whole.set_index("seed").loc[left["seed"]]
    assert repr(left.set_index("seed").to_dict()) == repr(expected.to_dict())


@given(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=4), st.integers(1, 200))
def test_a_damaged_stretch_costs_only_the_records_that_it_touches(tmp_path_factory, where, junk, repeats):
    folder = tmp_path_factory.mktemp("parts")
    with closing(parts.Writer(folder)) as writer:
        records = ledger_of([range(n, n + 2) for n in range(0, 20, 2)], writer).records[SITE.label]
    original = writer.path.read_bytes()
    start = int(where * len(original))
    damaged = (original[:start] + junk * repeats + original[start + len(junk) * repeats :])[: len(original)]
    writer.path.write_bytes(damaged)
    spans = {record.seeds: slice(record.source[1], sum(record.source[1:])) for record in records}
    untouched = [seeds for seeds, span in spans.items() if original[span] == damaged[span]]
    assert [record.load().seeds for record in parts.read(folder)] == untouched

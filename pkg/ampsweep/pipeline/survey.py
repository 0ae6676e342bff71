"""The state of a study's runs on disk. It only reads, so it is safe during a sweep."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from ampsweep.core.protocol import Status
from ampsweep.pipeline.folder import Folder
from ampsweep.sweep import parts
from ampsweep.sweep.campaign import campaigns
from ampsweep.sweep.ledger import Ledger


@dataclass(frozen=True)
class Survey:
    # The study's finished runs, by `Curve.identity`.
    tables: dict[str, pd.DataFrame]
    # Runs that are still to be made. With an `auto` axis, those of the search's current round.
    missing: int
    # Stored runs of the study's points that other numerics made.
    outdated: int
    # How many intact records each part file holds.
    records: Counter[str]
    # The part files that hold runs of the study.
    used: set[str]

    @classmethod
    def of(cls, folder: Folder) -> "Survey":
        ledger, tables, missing = Ledger(parts.read(folder.parts)), {}, 0
        wanted = set()
        for campaign in campaigns(folder.study):
            missing += sum(len(work.seeds) for work in campaign.replay(ledger))
            tables[campaign.curve.identity] = campaign.table(ledger)
            wanted |= {work.site.label for work in campaign.wanted.values()}
        points = {(label.identity, label.root_seed) for label in wanted}
        outdated = sum(
            len(record.seeds)
            for label, records in ledger.records.items()
            if label not in wanted and (label.identity, label.root_seed) in points
            for record in records
        )
        stored = [record for records in ledger.records.values() for record in records]
        used = {record.file for record in stored if record.label in wanted or record.place.curve in tables}
        return cls(tables, missing, outdated, Counter(record.file for record in stored), used)

    def statuses(self) -> Counter[str]:
        return Counter(status for table in self.tables.values() for status in table["status"])

    def warnings(self) -> list[str]:
        failed = (table["message"][table["status"] == Status.ERROR] for table in self.tables.values())
        errors = Counter(message for messages in failed for message in messages)
        notes = [f"{count:,} runs ended in `error`: {message}" for message, count in errors.most_common(10)]
        if self.outdated:
            notes.append(
                f"{self.outdated:,} stored runs were made by other numerics: they are kept, not used"
            )
        return notes

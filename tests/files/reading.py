"""Short ways to read files that a test has written."""

import msgspec

from basketwatch.events.types import Bad
from basketwatch.files.events import EventFiles, find
from basketwatch.files.settings import FileSettings
from basketwatch.master.classes import Classifier
from basketwatch.master.data import MasterData
from basketwatch.master.settings import ClassSettings

NO_MASTER = MasterData()


class Reading:
    """The events of some files, where each came from, and what the user was told."""

    def __init__(self, *paths, by=(), inputs=(), master=NO_MASTER, **settings):
        self.events, self.origins, self.notes = [], [], []
        classifier = Classifier(ClassSettings(by=by), master)
        settings = msgspec.convert(settings, FileSettings)
        with find(paths) as sources:
            files = EventFiles(sources, settings, inputs, classifier, self.notes.append)
            for batch in files:
                self.events += batch.events
                self.origins += map(batch.origin, range(len(batch.events)))
        self.share = files.share
        self.reasons = [event.reason for event in self.events if isinstance(event, Bad)]
        self.told = "\n".join(self.notes)

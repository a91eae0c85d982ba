"""Resources that are read whole and compared."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count

from source_google_ads.accounts.account import Account
from source_google_ads.api.errors import Action, ApiError
from source_google_ads.engine.plan import Task
from source_google_ads.state.stored import Position
from source_google_ads.streams.compared import ComparedStream
from source_google_ads.tracking.snapshot import Snapshot

_ONLY_SCOPE = 0


class RereadStream(ComparedStream):
    def tasks_of(self, account: Account, position: Position) -> Iterable[Task]:
        return [self.demand.poll(account.id, position, 1)] if self.demand.is_due(account.id, position) else []

    def fetch(self, task: Task, account: Account) -> Iterator[Sequence[Snapshot]]:
        yield [self.read_whole(account, account)]

    def take(self, task: Task, item: Snapshot) -> None:
        self.send_difference(self.accounts[task.account_id], _ONLY_SCOPE, item)

    def finish(self, task: Task, position: Position) -> None:
        super().finish(task, position)
        position.in_flight = False

    def distrust(self, account_id: str, position: Position) -> None:
        self.memory.ledgers.of(account_id).distrust(lambda scope: True)

    def read_whole(self, asked: Account, owner: Account) -> Snapshot:
        restarts = count()
        while True:
            snapshot = Snapshot()
            try:
                for rows in self.client.search(asked.id, asked.login, self.query, self.layout.decoder):
                    snapshot.add(self.layout.convert(rows, owner.id))
                return snapshot.completed()
            except ApiError as error:
                self.client.allow_restart(error, next(restarts))


class ConstantStream(RereadStream):
    """A resource that is the same in every account: it is filed under one, and read through any that answers."""

    @cached_property
    def accounts(self) -> dict[str, Account]:
        candidates = self.run.directory.accounts_of(self.resource)
        filed = [account for account in candidates if account.id in self.memory.positions]
        return {account.id: account for account in (filed or candidates)[:1]}

    def fetch(self, task: Task, account: Account) -> Iterator[Sequence[Snapshot]]:
        candidates = self.run.directory.accounts_of(self.resource)
        *others, last = sorted(candidates, key=lambda candidate: candidate.id in self.run.troubles.refusals)
        for asked in others:
            try:
                yield [self.read_whole(asked, account)]
                return
            except ApiError as error:
                if error.rule.action is not Action.SKIP:
                    raise
        yield [self.read_whole(last, account)]

"""What a purge among teammates leaves on this machine, and what it leaves alone."""

import time
from pathlib import Path

from afterword.workspace import handoff
from tests.memory.support import BANK, SHOP

TEXT = "The payroll vault is behind the zanzibar poster."


def shared(machine):
    id = machine.me.remember(TEXT).id
    machine.me.act(id, "share")
    machine.sync()
    return id


def test_a_teammates_purge_erases_only_the_handoffs_that_quote_the_note(world):
    ana, bob = world.teammate("ana"), world.teammate("bob")
    id, folders = shared(ana), bob.settings.folders
    bob.sync()
    for project in (SHOP, BANK):
        for session, ended in (("quotes", TEXT), ("other", "Payroll runs on Fridays.")):
            handoff.save(folders, project, handoff.Handoff(session, int(time.time()), ended=ended))
    ana.me.purge(id)
    ana.sync()
    bob.sync()
    assert [one.session for key in (SHOP, BANK) for one in handoff._stored(folders, key)] == ["other"] * 2


def test_no_copy_stays_while_the_teams_file_holds_what_was_purged_here(world):
    ana = world.teammate("ana")
    shared(ana)
    ana.me.purge_project(SHOP)
    for _ in range(2):
        ana.sync()
        assert not ana.texts() and not list(Path(ana.settings.folders.sync).glob("*/git"))

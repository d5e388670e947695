import os

from celery import current_app, shared_task
from django.db import transaction
from kombu import Connection

from apps.launcher.processes.folder_broker import Transport
from apps.launcher.processes.working import SharedScheduler

seen = []


@shared_task(name="tests.note")
def note(value):
    seen.append(value)


def test_tasks_come_through_the_broker_in_order(run_jobs):
    seen.clear()
    transaction.on_commit(lambda: note.delay(1))
    transaction.on_commit(lambda: current_app.send_task("tests.note", [2]))
    assert run_jobs() == ["tests.note", "tests.note"]
    assert seen == [1, 2]


def test_a_worker_is_given_no_message_until_it_is_whole(tmp_path):
    drafts = tmp_path / "drafts"
    options = {"data_folder_in": tmp_path, "data_folder_out": drafts, "control_folder": tmp_path}
    with Connection(transport=Transport, transport_options=options) as broker, broker.SimpleQueue("jobs") as queue:
        (drafts / "1_writing.jobs.msg").write_text('{"body": ')
        (drafts / "2_abandoned.jobs.msg").touch()
        os.utime(drafts / "2_abandoned.jobs.msg", (0, 0))
        for number in range(20):
            queue.put(number)
        assert queue.qsize() == 20
        messages = [queue.get_nowait() for _ in range(20)]
        assert [message.payload for message in messages] == list(range(20))
        assert [draft.name for draft in drafts.iterdir()] == ["1_writing.jobs.msg"]

        messages[0].requeue()
        queue.put("later")
        assert {queue.get_nowait().payload for _ in range(2)} == {0, "later"}


def test_every_scheduled_task_exists(run_jobs, settings):
    assert {entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()} <= set(current_app.tasks)


def test_of_several_workers_only_one_sends_each_scheduled_run(run_jobs, settings):
    settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
    for scheduler in (SharedScheduler(current_app), SharedScheduler(current_app)):
        scheduler.apply_entry(scheduler.schedule["sweep turns"])
    assert run_jobs() == ["apps.sessions.jobs.sweep_turns"]

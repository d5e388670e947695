from celery import current_app, shared_task
from django.db import transaction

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


def test_every_scheduled_task_exists(run_jobs, settings):
    assert {entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()} <= set(current_app.tasks)


def test_of_several_workers_only_one_sends_each_scheduled_run(run_jobs, settings):
    settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
    for scheduler in (SharedScheduler(current_app), SharedScheduler(current_app)):
        scheduler.apply_entry(scheduler.schedule["sweep turns"])
    assert run_jobs() == ["apps.sessions.jobs.sweep_turns"]

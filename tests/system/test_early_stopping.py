"""`checkpoints.best` and `stop.patience`."""

import json

import pytest
from harness import call, refusal

# The weights grow better for two steps, and are then ruined.
RUINED = ["schedule.points=[[0, 0.05], [96, 3]]", "every={eval: 48, checkpoint: 48}"]


def test_a_run_stops_alike_on_any_ranks_and_across_resumes(train):
    recipe = [*RUINED, "checkpoints.best=loss", "stop.patience=3", "reproducible=true"]
    calm = train.other("calm")
    assert "3 evaluations in a row brought no new best" in calm(*recipe).stderr
    evaluations = calm.run.events("eval")
    best = min(evaluations, key=lambda event: event["loss"])
    assert evaluations[-4] == best
    assert [event["since_best"] for event in evaluations[-4:]] == [0, 1, 2, 3]
    scores = json.loads(
        call("tarmill", "eval", calm.run.folder, "--which", "best", "--json").stdout
    )
    assert scores["loss"] == pytest.approx(best["loss"], rel=1e-5)
    assert (
        json.loads(call("tarmill", "status", calm.run.folder, "--json").stdout)["best_eval"] == best
    )

    train(*recipe, f"length={best['samples'] + 48}")
    train(*recipe, "--ranks", 2)
    assert train.run.weights_hash() == calm.run.weights_hash()
    assert "raise its stop.patience" in train(*recipe).stderr
    train(*recipe, "stop.patience=4")
    assert train.run.events("finish")[-1]["samples"] > evaluations[-1]["samples"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (["every.eval=never"], "this run has none"),
        (["every.eval=48", "data.val=[]"], "this run has none"),
        (["every.eval=1min", "reproducible=true"], "by the clock"),
    ],
)
def test_patience_needs_evaluations_that_it_can_count(train, keys, words):
    assert words in refusal(*train.words("stop.patience=2", *keys), status=2)

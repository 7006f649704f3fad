"""The number of ranks changes the speed, and not what is learned."""

import signal

import numpy as np
import pytest
from ranks import check_on
from sklearn.datasets import load_digits

import conbrio as cb
from conbrio.belief.learner import Learner

RANDOM = np.random.default_rng(0).random((72, 75), np.float32)


def a_few_steps(team, device="cpu", precision="float32", tolerance=2e-6):
    """Batches of 35, 35 and 2 rows, and layers with more blocks than ranks and with fewer."""
    options = {"batch_size": 35, "gibbs_steps": 2, "sparsity_target": 0.1, "precision": precision, "device": device}
    alone, together = (
        cb.DBN((45, 3), epochs=2, random_state=0, **options)
        .fit(RANDOM, team=t)
        .partial_fit(RANDOM, team=t)
        .to_step()
        .arrays
        for t in (None, team)
    )
    for name in alone:
        np.testing.assert_allclose(together[name], alone[name], rtol=tolerance, atol=tolerance, err_msg=name)
        assert len(set(team.collect(together[name].tobytes()))) == 1


def the_whole_family(team, device):
    """The short batch deals the chains out anew."""
    options = {"units": "gaussian", "sampler": "tempering", "temperatures": 3, "precision": "float32", "device": device}
    alone, together = (
        cb.RBM(45, epochs=3, batch_size=33, random_state=0, **options).fit(RANDOM, team=t).to_step().arrays
        for t in (None, team)
    )
    for name in alone:
        np.testing.assert_allclose(together[name], alone[name], rtol=1e-5, atol=2e-6, err_msg=name)
        assert len(set(team.collect(together[name].tobytes()))) == 1


@pytest.mark.heavy
def test_ranks_share_chains_centring_and_variances():
    check_on(3, the_whole_family, "cpu")


def a_full_run(team):
    X, y = load_digits(return_X_y=True)
    errors = []
    for t in None, team:
        H = cb.DBN((64, 200), epochs=20, batch_size=50, random_state=0).fit(X[::2] / 16, team=t).transform(X / 16)
        errors.append(1 - cb.LinearReadout().fit(H[::2], y[::2]).score(H[1::2], y[1::2]))
    assert errors[1] == pytest.approx(errors[0], abs=0.015)
    assert errors[1] < 0.04


def in_both_precisions(team):
    a_few_steps(team)
    a_few_steps(team, "cpu", "bfloat16", 2e-3)


def test_ranks_learn_what_one_process_does():
    check_on((1, 2, 3, 4), in_both_precisions)


@pytest.mark.heavy
def test_so_they_do_over_a_full_run():
    check_on((1, 2, 3, 4), a_full_run)


def on_tensors(team):
    a_few_steps(team, "torch-cpu")
    the_whole_family(team, "torch-cpu")


@pytest.mark.heavy
def test_the_tensor_engine_does_too():
    check_on(2, on_tensors)


def starting(team):
    unseeded = cb.RBM(5, epochs=1).fit(RANDOM, team=team)
    assert len(set(team.collect(unseeded.components_.tobytes()))) == 1
    assert 0 < unseeded.communication_seconds_ < unseeded.seconds_
    with pytest.raises(cb.InputError, match="disagree on learning_rate"):
        cb.RBM(5, learning_rate=0.1 + team.rank).fit(RANDOM, team=team)
    with pytest.raises(cb.InputError, match="disagree on the data"):
        cb.RBM(5).fit(np.roll(RANDOM, team.rank, axis=0), team=team)
    with pytest.raises(cb.InputError, match="disagree on the weights so far"):
        cb.RBM(5, epochs=1).fit(RANDOM).partial_fit(RANDOM, team=team)
    with pytest.raises(cb.DivergenceError):
        cb.RBM(5, learning_rate=1e7).fit(RANDOM, team=team)


def test_ranks_share_a_seed_and_catch_disagreement():
    check_on(2, starting)


def resuming(team, path):
    def net():
        return cb.RBM(45, epochs=3, batch_size=35, random_state=0)

    def single_step(learner, _):
        if team.rank == 1 and learner._states[0].epochs == 1:
            signal.raise_signal(signal.SIGINT)
        return advance(learner, 1)

    advance, Learner.advance = Learner.advance, single_step
    with pytest.raises(KeyboardInterrupt):
        net().fit(RANDOM, team=team, checkpoint=path)
    Learner.advance = advance
    assert cb.load(path).n_steps_ == 4
    unbroken = net().fit(RANDOM, team=team)
    team.on_lead(lambda: cb.load(path).save(f"{path}{team.rank}"))
    if team.is_lead:
        alone = net().fit(RANDOM, checkpoint=f"{path}0", resume=True)
        np.testing.assert_allclose(alone.components_, unbroken.components_, atol=2e-6)
    np.testing.assert_equal(
        net().fit(RANDOM, team=team, checkpoint=path, resume=True).to_step().arrays, unbroken.to_step().arrays
    )


def test_a_signal_to_one_rank_stops_all_and_the_run_resumes_on_any_number(tmp_path):
    check_on(3, resuming, str(tmp_path / "run"))

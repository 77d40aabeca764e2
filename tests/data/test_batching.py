from hypothesis import given
from hypothesis import strategies as st

from dst.data.batching import TokenBudgetSampler, bucket, padded_length

lengths = st.lists(st.integers(1, 300), min_size=1, max_size=40)


@given(lengths)
def test_each_item_once_and_within_the_budget(lengths):
    groups = bucket(lengths, 256)
    assert sorted(index for group in groups for index in group) == list(range(len(lengths)))
    assert all(len(group) == 1 or len(group) * padded_length(max(lengths[i] for i in group)) <= 256 for group in groups)


@given(lengths, st.integers(1, 5))
def test_every_rank_takes_as_many_steps_and_together_they_see_everything(lengths, ranks):
    samplers = [TokenBudgetSampler(lengths, [0] * len(lengths), 256, 0, rank, ranks) for rank in range(ranks)]
    assert {len(list(sampler)) for sampler in samplers} == {len(samplers[0])}
    assert {index for sampler in samplers for batch in sampler for index in batch} == set(range(len(lengths)))


def test_epochs_take_the_editions_in_turn_and_shuffle_anew():
    sampler = TokenBudgetSampler([16] * 40, [0] * 20 + [1] * 20, 32, seed=0)

    def epoch(number):
        sampler.set_epoch(number)
        return [index for batch in sampler for index in batch]

    assert sorted(epoch(0)) == sorted(epoch(2)) == list(range(20))
    assert sorted(epoch(1)) == list(range(20, 40))
    assert epoch(0) == epoch(0) != epoch(2)

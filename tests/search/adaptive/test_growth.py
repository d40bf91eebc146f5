from in_process import plan

from foldwise.search.adaptive import growth


def test_a_networks_first_trial_is_short_on_many_rows_however_few_their_columns(tmp_path):
    search = plan(tmp_path, "model=mlp", "search.steps=1").search
    (space,) = search.spaces

    def most_epochs(rows, columns, earlier_trials=0):
        sized = search.model_copy(update={"train_rows": rows, "columns": columns})
        return growth.lengths(space.grow, sized, earlier_trials)[-1]

    assert most_epochs(500, 10) > 100
    assert most_epochs(20_000, 100) <= most_epochs(20_000, 3) < 20
    assert most_epochs(20_000, 3, earlier_trials=9) > 3 * most_epochs(20_000, 3)

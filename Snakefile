# The chain. Each rule passes its named files to the module of the same name in pipeline/foldwise/stages/.
#
#   an experiment: sample -> holdout -> folds -> [search] -> train -> aggregate -> [decide, members] -> refit
#   a study:       sample -> holdout -> trials -> train_trials -> summarise
#   then, for both: report -> publish -> track
#
#   snakemake --cores 2 --config overrides="data=wine model=knn"
#
# An output in touch() is optional: where it does not apply, it stays empty and is not published.
from foldwise.cli.snakefile import chain_for
from foldwise.workflow.chain import Job

# Composes the config, checks it against the data and writes the plans. {key} is a plan's content hash.
campaign = chain_for(config, workflow.is_main_process)


workdir: campaign.out.root


wildcard_constraints:
    key="[0-9a-f-]+",
    block=r"\d+",


# Only the rules that fit models are worth submitting to a cluster.
localrules:
    sample,
    holdout,
    folds,
    trials,
    aggregate,
    decide,
    summarise,
    report,
    publish,
    track,


rule sample:
    input:
        plan=campaign.plan,
        dataset=campaign.dataset,
    output:
        sample=".work/{key}/sample.pkl",
    log:
        "logs/{key}/sample.log",
    resources:
        mem_mb=campaign.memory_mb,
    run:
        campaign.run(Job(rule, wildcards, input, output, log))


rule holdout:
    input:
        plan=campaign.plan,
        dataset=campaign.dataset,
        sample=rules.sample.output.sample,
    output:
        development=".work/{key}/development.pkl",
        holdout=".work/{key}/holdout.pkl",
    log:
        "logs/{key}/holdout.log",
    resources:
        mem_mb=campaign.memory_mb,
    run:
        campaign.run(Job(rule, wildcards, input, output, log))


rule folds:
    input:
        plan=campaign.plan,
        development=rules.holdout.output.development,
    output:
        folds=".work/{key}/folds.pkl",
    log:
        "logs/{key}/folds.log",
    resources:
        mem_mb=1000,
    run:
        campaign.run(Job(rule, wildcards, input, output, log))


# With a budget or a race. It rewrites the plan to hold just the finalists, whose cells are then cached.
rule search:
    input:
        plan=campaign.plan,
        development=rules.holdout.output.development,
        folds=rules.folds.output.folds,
    output:
        final_plan=".work/{key}/searched.json",
        table=".work/{key}/result/search.csv",
    log:
        "logs/{key}/search.log",
    # In a campaign, one experiment's result comes before the next one's search.
    priority: -1
    threads: campaign.cores
    resources:
        mem_mb=campaign.memory_mb_for_all_cores,
        runtime=campaign.search_minutes,
    run:
        campaign.search(Job(rule, wildcards, input, output, log), threads)


final_plan = campaign.plan_after(rules.search.output.final_plan)


rule train:
    input:
        plan=final_plan,
        development=rules.holdout.output.development,
        folds=rules.folds.output.folds,
    output:
        cells=".work/{key}/cells/{block}.pkl",
        counts=".work/{key}/counts/{block}.json",
    log:
        "logs/{key}/train-{block}.log",
    wildcard_constraints:
        key=campaign.keys_of("experiment"),
    resources:
        mem_mb=campaign.memory_mb,
        runtime=240,
    run:
        campaign.train(Job(rule, wildcards, input, output, log))


# If every candidate failed, `winner` says why and the other outputs stay empty.
rule aggregate:
    input:
        plan=final_plan,
        development=rules.holdout.output.development,
        folds=rules.folds.output.folds,
        cells=campaign.each_block(rules.train.output.cells),
    output:
        leaderboard=touch(".work/{key}/result/leaderboard.csv"),
        fold_scores=touch(".work/{key}/result/folds.csv"),
        comparisons=touch(".work/{key}/result/comparisons.csv"),
        coefficients=touch(".work/{key}/result/coefficients.csv"),
        predictions=touch(".work/{key}/result/predictions.parquet"),
        scorers=touch(".work/{key}/result/scorers.json"),
        seconds=touch(".work/{key}/seconds.json"),
        chosen=touch(".work/{key}/chosen.pkl"),
        winner=".work/{key}/winner.json",
    log:
        "logs/{key}/aggregate.log",
    resources:
        mem_mb=campaign.memory_mb,
    run:
        campaign.run(Job(rule, wildcards, input, output, log))


# With decision.*: a threshold, calibration or intervals, from the winner's validation predictions.
rule decide:
    input:
        plan=final_plan,
        development=rules.holdout.output.development,
        chosen=rules.aggregate.output.chosen,
        winner=rules.aggregate.output.winner,
    output:
        decided=touch(".work/{key}/decided.pkl"),
    log:
        "logs/{key}/decide.log",
    resources:
        mem_mb=campaign.memory_mb,
    run:
        campaign.run(Job(rule, wildcards, input, output, log))


# With an ensemble. If that won, its members are refitted side by side.
rule members:
    input:
        plan=final_plan,
        dataset=campaign.dataset,
        sample=rules.sample.output.sample,
        development=rules.holdout.output.development,
        folds=rules.folds.output.folds,
        chosen=rules.aggregate.output.chosen,
        winner=rules.aggregate.output.winner,
    output:
        members=directory(".work/{key}/members"),
    log:
        "logs/{key}/members.log",
    threads: campaign.cores
    resources:
        mem_mb=campaign.memory_mb_for_all_cores,
        runtime=120,
    run:
        campaign.members(Job(rule, wildcards, input, output, log), threads)


rule refit:
    input:
        plan=final_plan,
        dataset=campaign.dataset,
        sample=rules.sample.output.sample,
        development=rules.holdout.output.development,
        holdout=rules.holdout.output.holdout,
        folds=rules.folds.output.folds,
        chosen=rules.aggregate.output.chosen,
        winner=rules.aggregate.output.winner,
        earlier_winners=campaign.earlier_on_same_holdout(rules.aggregate.output.winner),
        members=campaign.if_blended(rules.members.output.members),
        decided=campaign.if_deciding(rules.decide.output.decided),
    output:
        model=".work/{key}/model.pkl",
        predictions=touch(".work/{key}/result/holdout.csv"),
        importances=touch(".work/{key}/result/importances.csv"),
        effects=touch(".work/{key}/result/effects.csv"),
        trained_rows=".work/{key}/result/training.npy",
        trained_columns=".work/{key}/result/training.json",
        trained_values=".work/{key}/result/training_values.npy",
        plots=".work/{key}/result/exhibits.json",
        summary=".work/{key}/result/summary.json",
    log:
        "logs/{key}/refit.log",
    wildcard_constraints:
        key=campaign.keys_of("experiment"),
    resources:
        mem_mb=campaign.memory_mb,
        runtime=120,
    run:
        campaign.refit(Job(rule, wildcards, input, output, log))


rule trials:
    input:
        plan=campaign.plan,
    output:
        trials=".work/{key}/trials.json",
    log:
        "logs/{key}/trials.log",
    resources:
        mem_mb=1000,
    run:
        campaign.run(Job(rule, wildcards, input, output, log))


rule train_trials:
    input:
        plan=campaign.plan,
        development=rules.holdout.output.development,
        trials=rules.trials.output.trials,
    output:
        scores=".work/{key}/scores/{block}.pkl",
        counts=".work/{key}/counts/{block}.json",
    log:
        "logs/{key}/train-{block}.log",
    wildcard_constraints:
        key=campaign.keys_of("study"),
    resources:
        mem_mb=campaign.memory_mb,
        runtime=240,
    run:
        campaign.train(Job(rule, wildcards, input, output, log))


rule summarise:
    input:
        plan=campaign.plan,
        scores=campaign.each_block(rules.train_trials.output.scores),
        counts=campaign.each_block(rules.train_trials.output.counts),
    output:
        trials=".work/{key}/result/trials.csv",
        curves=".work/{key}/result/curves.parquet",
        sizes=".work/{key}/result/sizes.csv",
        choices=touch(".work/{key}/result/choices.csv"),
        risk=touch(".work/{key}/result/risk.csv"),
        summary=".work/{key}/result/summary.json",
    log:
        "logs/{key}/summarise.log",
    wildcard_constraints:
        key=campaign.keys_of("study"),
    resources:
        mem_mb=1000,
    run:
        campaign.run(Job(rule, wildcards, input, output, log))


rule report:
    input:
        plan=final_plan,
        summary=".work/{key}/result/summary.json",
        seconds=campaign.unless_study(rules.aggregate.output.seconds),
    output:
        config=".work/{key}/result/config.yaml",
        provenance=".work/{key}/result/provenance.json",
        page=".work/{key}/result/report.html",
        figures=directory(".work/{key}/result/figures"),
    log:
        "logs/{key}/report.log",
    resources:
        mem_mb=1000,
    run:
        campaign.report(Job(rule, wildcards, input, output, log))


# The published result is no rule's output, because Snakemake deletes those when a job fails or is forced.
rule publish:
    input:
        plan=final_plan,
        page=rules.report.output.page,
        model=campaign.unless_study(rules.refit.output.model),
        counts=campaign.each_block(".work/{key}/counts/{block}.json"),
    output:
        touch(".work/{key}/published"),
    log:
        "logs/{key}/publish.log",
    priority: 1
    resources:
        mem_mb=campaign.memory_mb,
    run:
        campaign.publish(Job(rule, wildcards, input, output, log))


rule track:
    input:
        campaign.unless_finished(rules.publish.output[0]),
    output:
        touch(".work/{key}/tracked"),
    log:
        "logs/{key}/track.log",
    # It may wait for a server, and must not keep a core from the next result meanwhile.
    threads: 0
    resources:
        mem_mb=1000,
        mlflow_writers=1,
    run:
        campaign.track(Job(rule, wildcards, input, output, log))


rule all:
    default_target: True
    input:
        campaign.targets(rules.publish.output[0], rules.track.output[0]),

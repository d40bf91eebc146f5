# The chain. Every rule hands one stage (pipeline/foldwise/stages/) to a warm worker.
#
#   an experiment: sample -> holdout -> folds  -> train        -> aggregate -> refit -> report -> publish -> track
#   a study:       sample -> holdout -> trials -> train_trials -> summarise          -> report -> publish -> track
#
#   snakemake --cores 2 --config overrides="data=wine model=knn"
from foldwise.workflow.launch import chain_for

# Composes the config, checks it against the data and writes the plans. {key} is a plan's content hash.
campaign = chain_for(config, workflow.is_main_process)


workdir: campaign.out.root


wildcard_constraints:
    key="[0-9a-f-]+",
    block=r"\d+",


# Only fitting is worth a place in a cluster's queue.
localrules:
    sample,
    holdout,
    folds,
    trials,
    aggregate,
    summarise,
    report,
    publish,
    track,


rule all:
    input:
        campaign.targets(),


rule sample:
    input:
        ".work/{key}/plan.json",
    output:
        ".work/{key}/sample.pkl",
    log:
        "logs/{key}/sample.log",
    resources:
        mem_mb=campaign.memory_mb,
    run:
        campaign.stage("sample", wildcards, log)


rule holdout:
    input:
        rules.sample.output,
    output:
        development=".work/{key}/development.pkl",
        holdout=".work/{key}/holdout.pkl",
    log:
        "logs/{key}/holdout.log",
    resources:
        mem_mb=campaign.memory_mb,
    run:
        campaign.stage("holdout", wildcards, log)


rule folds:
    input:
        rules.holdout.output.development,
    output:
        ".work/{key}/folds.pkl",
    log:
        "logs/{key}/folds.log",
    resources:
        mem_mb=1000,
    run:
        campaign.stage("folds", wildcards, log)


rule train:
    input:
        rules.holdout.output.development,
        rules.folds.output,
    output:
        ".work/{key}/train/{block}.pkl",
    log:
        "logs/{key}/train-{block}.log",
    resources:
        mem_mb=campaign.memory_mb,
        runtime=240,
    run:
        campaign.train("train", wildcards, log)


rule aggregate:
    input:
        campaign.blocks("train"),
    output:
        ".work/{key}/winner.json",
    log:
        "logs/{key}/aggregate.log",
    resources:
        mem_mb=campaign.memory_mb,
    run:
        campaign.stage("aggregate", wildcards, log)


rule refit:
    input:
        rules.aggregate.output,
        rules.holdout.output,
        campaign.earlier_winners,
    output:
        ".work/{key}/summary.json",
    log:
        "logs/{key}/refit.log",
    wildcard_constraints:
        key=campaign.keys_of("experiment"),
    resources:
        mem_mb=campaign.memory_mb,
        runtime=120,
    run:
        campaign.refit(wildcards, log)


rule trials:
    input:
        rules.holdout.output.development,
    output:
        ".work/{key}/trials.json",
    log:
        "logs/{key}/trials.log",
    resources:
        mem_mb=1000,
    run:
        campaign.stage("trials", wildcards, log)


rule train_trials:
    input:
        rules.holdout.output.development,
        rules.trials.output,
    output:
        ".work/{key}/trials/{block}.pkl",
    log:
        "logs/{key}/train-{block}.log",
    resources:
        mem_mb=campaign.memory_mb,
        runtime=240,
    run:
        campaign.train("train_trials", wildcards, log)


rule summarise:
    input:
        campaign.blocks("trials"),
    output:
        ".work/{key}/summary.json",
    log:
        "logs/{key}/summarise.log",
    wildcard_constraints:
        key=campaign.keys_of("study"),
    resources:
        mem_mb=1000,
    run:
        campaign.stage("summarise", wildcards, log)


rule report:
    input:
        ".work/{key}/summary.json",
    output:
        touch(".work/{key}/reported"),
    log:
        "logs/{key}/report.log",
    resources:
        mem_mb=1000,
    run:
        campaign.stage("report", wildcards, log)


# The result is no rule's output, because Snakemake deletes those when a job fails or is forced.
rule publish:
    input:
        rules.report.output,
    output:
        touch(".work/{key}/published"),
    log:
        "logs/{key}/publish.log",
    priority: 1
    resources:
        mem_mb=campaign.memory_mb,
        mlflow_writers=1,
    run:
        campaign.publish(wildcards, log)


rule track:
    input:
        campaign.unless_published,
    output:
        touch(".work/{key}/tracked"),
    log:
        "logs/{key}/track.log",
    priority: 1
    resources:
        mem_mb=1000,
        mlflow_writers=1,
    run:
        campaign.track(wildcards, log)

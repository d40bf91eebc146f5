# The chain. Each rule passes its named files to the module of that name in pipeline/foldwise/stages/.
#
#   an experiment: plan -> sample -> [embed] -> holdout -> folds -> [search] -> train -> aggregate -> [decide, members] -> refit
#   a study:       plan -> sample -> [embed] -> holdout -> trials -> train_trials -> summarise
#   then, for both: report -> publish -> track, and gather -> [export]
#
# It runs under `foldwise run`, as a module of your own workflow (docs/workflow.md), or by itself:
#
#   snakemake --cores 2 --config overrides="data=wine model=knn"
from foldwise.cli.outcomes import show_in_snakemake
from foldwise.workflow.chain import Chain

# Expands the settings into one request for each experiment, which the wildcard {key} names.
CHAIN = Chain(config, workflow.is_main_process)
LOGS, WORK, DIR = CHAIN.order.out / "logs", CHAIN.order.work, CHAIN.order.dir
JOB, RESULT = f"{WORK}/{{key}}", f"{WORK}/{{key}}/result"
TRACKED = expand(f"{JOB}/tracked.txt", key=CHAIN.untracked)
ALL_CORES = lambda wildcards: CHAIN.all_cores(queued=workflow.non_local_exec)


rule all:
    input:
        f"{DIR}/summary.json" if DIR else [f"{WORK}/outcomes.json", TRACKED],
    localrule: True


# Reads the data, checks the requests against it, and asks any questions.
rule plan:
    input:
        data=CHAIN.data_files,
    output:
        plans=temp(directory(f"{WORK}/plans")),
        tables=temp(directory(f"{WORK}/tables")),
    log:
        f"{LOGS}/{WORK.name}/plan.log",
    localrule: True
    resources:
        mem_mb=1000,
    params:
        settings_and_code=CHAIN.fingerprint,
    run:
        CHAIN.plan(output, log)


rule sample:
    input:
        plans=rules.plan.output.plans,
        tables=rules.plan.output.tables,
    output:
        sample=temp(f"{JOB}/sample.pkl"),
    log:
        f"{LOGS}/{{key}}/sample.log",
    localrule: True
    resources:
        mem_mb=CHAIN.memory_mb,
    run:
        CHAIN.run("sample", wildcards, input, output, log)


# With preprocess.embed: the table again, with a vector for each of the sample's strings.
rule embed:
    input:
        plans=rules.plan.output.plans,
        tables=rules.plan.output.tables,
        sample=rules.sample.output.sample,
    output:
        with_vectors=temp(f"{JOB}/embedded.pkl"),
    log:
        f"{LOGS}/{{key}}/embed.log",
    threads: ALL_CORES
    resources:
        mem_mb=CHAIN.memory_mb,
        runtime=240,
    run:
        CHAIN.run("embed", wildcards, input, output, log, out=CHAIN.out, cores=threads)


TABLE = {
    "tables": rules.plan.output.tables,
    "embedded": CHAIN.only_if(lambda request: request.embeds, rules.embed.output.with_vectors),
}


rule holdout:
    input:
        **TABLE,
        plans=rules.plan.output.plans,
        sample=rules.sample.output.sample,
    output:
        development=temp(f"{JOB}/development.pkl"),
        holdout=temp(f"{JOB}/holdout.pkl"),
    log:
        f"{LOGS}/{{key}}/holdout.log",
    localrule: True
    resources:
        mem_mb=CHAIN.memory_mb,
    run:
        CHAIN.run("holdout", wildcards, input, output, log)


# A search rewrites the plan to hold just its finalists.
PLAN = {
    "plans": rules.plan.output.plans,
    "searched": CHAIN.only_if(
        lambda request: request.searches, f"{JOB}/searched.json", f"{RESULT}/search.csv"
    ),
}

if CHAIN.is_study:

    rule trials:
        input:
            **PLAN,
        output:
            trials=temp(f"{JOB}/trials.json"),
        log:
            f"{LOGS}/{{key}}/trials.log",
        localrule: True
        resources:
            mem_mb=1000,
        run:
            CHAIN.run("trials", wildcards, input, output, log)

    rule train_trials:
        input:
            **PLAN,
            development=rules.holdout.output.development,
            trials=rules.trials.output.trials,
        output:
            scores=temp(f"{JOB}/scores/{{block}}.pkl"),
            counts=temp(f"{JOB}/counts/{{block}}.json"),
        log:
            f"{LOGS}/{{key}}/train-{{block}}.log",
        localrule: CHAIN.uses_dask
        threads: 0 if CHAIN.uses_dask else 1
        resources:
            mem_mb=CHAIN.memory_mb,
            runtime=240,
        run:
            CHAIN.train("train_trials", wildcards, input, output, log)

    rule summarise:
        input:
            **PLAN,
            scores=CHAIN.each_block(rules.train_trials.output.scores),
            counts=CHAIN.each_block(rules.train_trials.output.counts),
        output:
            trials=temp(f"{RESULT}/trials.csv"),
            curves=temp(f"{RESULT}/curves.parquet"),
            sizes=temp(f"{RESULT}/sizes.csv"),
            choices=temp(f"{RESULT}/choices.csv"),
            risk=temp(f"{RESULT}/risk.csv"),
            summary=temp(f"{RESULT}/summary.json"),
        log:
            f"{LOGS}/{{key}}/summarise.log",
        localrule: True
        resources:
            mem_mb=1000,
        run:
            CHAIN.run("summarise", wildcards, input, output, log)

    DRAFT = [*rules.summarise.output]

else:

    rule folds:
        input:
            plans=rules.plan.output.plans,
            development=rules.holdout.output.development,
        output:
            folds=temp(f"{JOB}/folds.pkl"),
        log:
            f"{LOGS}/{{key}}/folds.log",
        localrule: True
        resources:
            mem_mb=1000,
        run:
            CHAIN.run("folds", wildcards, input, output, log)

    # With a budget or a race. It leaves the finalists' cells in the cache.
    rule search:
        input:
            plans=rules.plan.output.plans,
            development=rules.holdout.output.development,
            folds=rules.folds.output.folds,
        output:
            final_plan=temp(f"{JOB}/searched.json"),
            table=temp(f"{RESULT}/search.csv"),
        log:
            f"{LOGS}/{{key}}/search.log",
        # In a campaign, one experiment's result comes before the next one's search.
        priority: -1
        localrule: CHAIN.uses_dask
        threads: lambda wildcards: CHAIN.search_cores(wildcards, queued=workflow.non_local_exec)
        resources:
            mem_mb=CHAIN.memory_mb,
            runtime=CHAIN.search_minutes,
        run:
            CHAIN.search(wildcards, input, output, log, threads)

    rule train:
        input:
            **PLAN,
            development=rules.holdout.output.development,
            folds=rules.folds.output.folds,
        output:
            cells=temp(f"{JOB}/cells/{{block}}.pkl"),
            counts=temp(f"{JOB}/counts/{{block}}.json"),
        log:
            f"{LOGS}/{{key}}/train-{{block}}.log",
        localrule: CHAIN.uses_dask
        threads: 0 if CHAIN.uses_dask else 1
        resources:
            mem_mb=CHAIN.memory_mb,
            runtime=240,
        run:
            CHAIN.train("train", wildcards, input, output, log)

    # If every candidate failed, `winner` says why. An output that does not apply stays empty.
    rule aggregate:
        input:
            **PLAN,
            development=rules.holdout.output.development,
            folds=rules.folds.output.folds,
            cells=CHAIN.each_block(rules.train.output.cells),
        output:
            leaderboard=temp(f"{RESULT}/leaderboard.csv"),
            fold_scores=temp(f"{RESULT}/folds.csv"),
            comparisons=temp(f"{RESULT}/comparisons.csv"),
            coefficients=temp(f"{RESULT}/coefficients.csv"),
            slices=temp(f"{RESULT}/slices.csv"),
            predictions=temp(f"{RESULT}/predictions.parquet"),
            scorers=temp(f"{RESULT}/scorers.json"),
            seconds=temp(f"{JOB}/seconds.json"),
            chosen=temp(f"{JOB}/chosen.pkl"),
            winner=temp(f"{JOB}/winner.json"),
        log:
            f"{LOGS}/{{key}}/aggregate.log",
        localrule: True
        resources:
            mem_mb=CHAIN.memory_mb,
        run:
            CHAIN.run("aggregate", wildcards, input, output, log)

    # With decision.*: a threshold, calibration or intervals, from the winner's validation predictions.
    rule decide:
        input:
            **PLAN,
            development=rules.holdout.output.development,
            chosen=rules.aggregate.output.chosen,
        output:
            decided=temp(f"{JOB}/decided.pkl"),
        log:
            f"{LOGS}/{{key}}/decide.log",
        localrule: True
        resources:
            mem_mb=CHAIN.memory_mb,
        run:
            CHAIN.run("decide", wildcards, input, output, log)

    # With an ensemble. If that won, its members are refitted side by side.
    rule members:
        input:
            **PLAN,
            **TABLE,
            sample=rules.sample.output.sample,
            development=rules.holdout.output.development,
            folds=rules.folds.output.folds,
            chosen=rules.aggregate.output.chosen,
            winner=rules.aggregate.output.winner,
        output:
            members=temp(directory(f"{JOB}/members")),
        log:
            f"{LOGS}/{{key}}/members.log",
        threads: ALL_CORES
        resources:
            mem_mb=CHAIN.memory_mb,
            runtime=120,
        run:
            CHAIN.members(wildcards, input, output, log, threads)

    rule refit:
        input:
            **PLAN,
            **TABLE,
            sample=rules.sample.output.sample,
            development=rules.holdout.output.development,
            holdout=rules.holdout.output.holdout,
            folds=rules.folds.output.folds,
            chosen=rules.aggregate.output.chosen,
            winner=rules.aggregate.output.winner,
            earlier_winners=CHAIN.earlier_on_same_holdout(rules.aggregate.output.winner),
            members=CHAIN.only_if(lambda request: request.may_blend, rules.members.output.members),
            decided=CHAIN.only_if(
                lambda request: request.settings.decision.wanted, rules.decide.output.decided
            ),
        output:
            model=temp(f"{JOB}/model.pkl"),
            predictions=temp(f"{RESULT}/holdout.csv"),
            importances=temp(f"{RESULT}/importances.csv"),
            effects=temp(f"{RESULT}/effects.csv"),
            worst_rows=temp(f"{RESULT}/worst_rows.csv"),
            background=temp(f"{RESULT}/background.parquet"),
            trained_rows=temp(f"{RESULT}/training.npy"),
            trained_columns=temp(f"{RESULT}/training.json"),
            trained_values=temp(f"{RESULT}/training_values.npy"),
            plots=temp(f"{RESULT}/exhibits.json"),
            summary=temp(f"{RESULT}/summary.json"),
        log:
            f"{LOGS}/{{key}}/refit.log",
        resources:
            mem_mb=CHAIN.memory_mb,
            runtime=120,
        run:
            CHAIN.refit(wildcards, input, output, log)

    DRAFT = [*rules.aggregate.output, *rules.refit.output]


rule report:
    input:
        **PLAN,
        draft=DRAFT,
    output:
        config=temp(f"{RESULT}/config.yaml"),
        provenance=temp(f"{RESULT}/provenance.json"),
        page=temp(f"{RESULT}/report.html"),
        figures=temp(directory(f"{RESULT}/figures")),
    log:
        f"{LOGS}/{{key}}/report.log",
    localrule: True
    resources:
        mem_mb=1000,
    run:
        CHAIN.report(wildcards, input, output, log)


# The result under its id is no rule's output, because Snakemake deletes those when a job fails or is forced.
rule publish:
    input:
        **PLAN,
        draft=[*DRAFT, *rules.report.output],
        counts=CHAIN.each_block(f"{JOB}/counts/{{block}}.json"),
    output:
        outcome=temp(f"{JOB}/outcome.json"),
    log:
        f"{LOGS}/{{key}}/publish.log",
    priority: 1
    localrule: True
    resources:
        mem_mb=CHAIN.memory_mb,
    run:
        CHAIN.publish(wildcards, input, output, log)


rule track:
    input:
        outcome=CHAIN.unless_finished(rules.publish.output.outcome),
    output:
        tracked=temp(f"{JOB}/tracked.txt"),
    log:
        f"{LOGS}/{{key}}/track.log",
    localrule: True
    # It may wait for a server, and must not keep a core from the next result meanwhile.
    threads: 0
    resources:
        mem_mb=1000,
        mlflow_writers=1,
    run:
        CHAIN.track(wildcards, input, output, log)


# Shows the outcomes, and draws a campaign's report.
rule gather:
    input:
        plans=rules.plan.output.plans,
        outcomes=expand(rules.publish.output.outcome, key=CHAIN.pending),
    output:
        outcomes=temp(f"{WORK}/outcomes.json"),
    log:
        f"{LOGS}/{WORK.name}/gather.log",
    priority: 2
    localrule: True
    resources:
        mem_mb=1000,
    run:
        CHAIN.gather(input, output, log, show_in_snakemake)


if DIR:

    rule export:
        input:
            outcomes=rules.gather.output.outcomes,
            tracked=TRACKED,
        output:
            **{name: f"{DIR}/{file}" for name, file in CHAIN.exported_files.items()},
            **{name: directory(f"{DIR}/{name}") for name in CHAIN.exported_folders},
            report=report(f"{DIR}/report.html", category="foldwise", labels={"result": str(DIR)}),
        log:
            f"{LOGS}/{WORK.name}/export.log",
        localrule: True
        resources:
            mem_mb=1000,
        params:
            settings_and_code=CHAIN.fingerprint,
        run:
            CHAIN.export(input)

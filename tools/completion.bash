# shellcheck shell=bash
# Completion for each of the numasort programs. Options come from its --help, so they cannot go stale.

_numasort() {
    local program=$1 word=$2 previous=$3 choices=
    # Bash splits --format=csv into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    case $previous in
    --format) choices='csv tsv lines json jsonl xml sqlite parquet arrow bed sam gff gtf vcf pairs' ;;
    --aggregate) choices='count distinct sum mean min max first last median quantile' ;;
    --spill) choices='auto always never' ;;
    --compress-temp) choices='auto none lz4 zstd' ;;
    --departition) choices='merge concat none' ;;
    --partition) choices='range hash round-robin' ;;
    --numa) choices='auto off' ;;
    --sort) choices='general-numeric human-numeric month numeric random version' ;;
    --order) choices='uniform skewed sorted reversed few' ;;
    --unique) [[ ${COMP_WORDS[*]:COMP_CWORD-1:2} == *=* ]] && choices='first last record' ;;
    esac
    if [[ $word == -* ]]; then
        # numasort-mpi has numasort's options, and would have to start MPI to list them.
        choices=$("${program%-mpi}" --help 2>/dev/null | grep -E '^  (-., |    )--' | grep -oE -- '--[a-z0-9-]+' | sort -u)
    elif [[ $COMP_CWORD == 1 && ($program == *-gen || $program == *-bench) ]]; then
        choices='table lines records'
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _numasort numasort numasort-mpi numasort-verify numasort-gen numasort-bench

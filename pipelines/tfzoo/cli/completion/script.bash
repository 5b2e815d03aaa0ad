_tfzoo() {
    local line=${COMP_LINE:0:COMP_POINT} IFS=$'\n' candidate
    COMPREPLY=()
    [[ $1 == python && $line != *run.py\ * ]] && return
    # Bash replaces only what follows the last = or :, which it gives as $2.
    local word=${line##* }
    local kept=${word%"$2"}
    for candidate in $(COMP_LINE=$line TFZOO -sc query=bash 2> /dev/null); do
        candidate=${candidate#"$kept"}
        candidate=${candidate// /\\ }
        [[ $candidate == *[=.] ]] || candidate+=" "
        COMPREPLY+=("$candidate")
    done
}
complete -o nospace -o default -F _tfzoo NAMES

_tfzoo() {
    local -a found
    found=(${(f)"$(COMP_LINE="${words[1,CURRENT-1]} $PREFIX" TFZOO -sc query=zsh 2> /dev/null)"})
    if (( $#found )); then
        compadd -S '' -- ${(M)found:#*[=.]}
        compadd -- ${found:#*[=.]}
    else
        compset -P '*='
        _files
    fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _tfzoo NAMES

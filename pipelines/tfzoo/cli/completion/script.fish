function __tfzoo
    set -l line (commandline -cp)
    set -l found (env COMP_LINE="$line" TFZOO -sc query=fish 2> /dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        complete -C "__tfzoo_takes_any_file "(commandline -ct)
    end
end
complete -c NAMES -f -a '(__tfzoo)'

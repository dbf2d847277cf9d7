# Read after the user's configuration. Adds the marks and keys that src/terminals/shell/shell.ts describes.
set -g __awb_dir (status dirname)
set -g __awb_id (string replace -r '.*/' '' -- $__awb_dir)
set -g fish_autosuggestion_enabled 0
set -g fish_transient_prompt 0

function fish_greeting
end

function __awb_mark
    printf '\e]133;%s;aid=%s\a' $argv[1] $__awb_id >/dev/tty
end

function __awb_run
    read -lz text <$__awb_dir/command
    test -n "$text"; or return
    # Input that a program left unread is the start of a command, of which this may be the body.
    if string match -qr '\S' -- (commandline)
        commandline --replace ''
        __awb_mark 'A;k=s'
        __awb_ended
        return
    end
    __awb_mark loaded
    commandline --replace -- $text
    commandline --is-valid
    switch $status
        case 0
            # An abbreviation expands only under the cursor.
            commandline --cursor (string match -r '^\s*[^\s;|&]*' -- $text | string collect | string length)
            commandline -f execute
        case 2
            commandline --replace ''
            __awb_mark 'A;k=s'
            __awb_ended
        case '*'
            commandline --replace ''
            __awb_mark C
            set -l fish (status fish-path)
            printf %s $text | $fish --no-config --no-execute
            false
            __awb_ended
    end
end

function __awb_complete
    read -lz line <$__awb_dir/question
    complete --escape --do-complete="$line" >$__awb_dir/answer 2>/dev/null
    __awb_mark answered
end

function __awb_started --on-event fish_preexec
    __awb_mark C
end

# The prompt's event alone would come after fish has marked a missing line end.
function __awb_ended --on-event fish_postexec --on-event fish_prompt
    set -l outcome $status
    set -l work (jobs --query; and echo jobs)
    # The daemon may be reading the file after the first of the two events, and must not find it emptied.
    if test "$PWD" != "$__awb_cwd"
        set -g __awb_cwd $PWD
        printf %s $PWD >$__awb_dir/cwd
    end
    __awb_mark "D;$outcome;$work"
end

# All is set again at each prompt, since a command may have loaded a theme or other keys.
function __awb_prompt --on-event fish_prompt
    function fish_prompt
        printf '\e]133;B;aid=%s\a' $__awb_id
    end
    for name in fish_right_prompt fish_mode_prompt fish_title
        function $name
        end
    end
    for mode in default insert
        bind -M $mode \e\[23~ __awb_complete
        bind -M $mode \e\[24~ __awb_run
    end
end

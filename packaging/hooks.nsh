; What Usher adds to Tauri's Windows installer.

; The hub may go on running from this folder after the app has quit, for the servers that sessions share.
; Windows will not replace or delete a running program, but lets it be renamed.
!macro UsherSetHubAside
  Delete "$INSTDIR\ns*.tmp"
  Delete "$INSTDIR\usher.exe"
  ${If} ${FileExists} "$INSTDIR\usher.exe"
    GetTempFileName $0 "$INSTDIR"
    Delete $0
    Rename "$INSTDIR\usher.exe" $0
  ${EndIf}
!macroend

; Tauri makes the same check just after each hook, but to cancel it must leave the folder whole.
!macro NSIS_HOOK_PREINSTALL
  !insertmacro CheckIfAppIsRunning "$INSTDIR\${MAINBINARYNAME}.exe" "${PRODUCTNAME}"
  !insertmacro UsherSetHubAside
!macroend

!macro NSIS_HOOK_PREUNINSTALL
  !insertmacro CheckIfAppIsRunning "$INSTDIR\${MAINBINARYNAME}.exe" "${PRODUCTNAME}"
  ; An installer that upgrades runs the old uninstaller in place, and not always with /UPDATE. One that the
  ; user starts runs from a temporary copy.
  ${If} $EXEDIR != $INSTDIR
  ${AndIf} $UpdateMode <> 1
  ${AndIf} $PassiveMode <> 1
  ${AndIf} ${FileExists} "$PROFILE\.usher\backups\*.*"
    MessageBox MB_YESNO|MB_ICONQUESTION "Give your AI hosts and projects their own MCP servers back?$\n$\nIf you choose No, hosts go on launching the relay in $PROFILE\.usher." /SD IDNO IDNO usher_keep
    nsExec::ExecToLog '"$INSTDIR\usher.exe" restore --all-projects --add-all --yes'
    Pop $0
    ${If} $0 != 0
      MessageBox MB_ICONEXCLAMATION "Not everything could be restored. To see why and try again, run:$\n$\n$PROFILE\.usher\bin\usher.exe restore --all-projects"
    ${EndIf}
    usher_keep:
  ${EndIf}
  !insertmacro UsherSetHubAside
!macroend

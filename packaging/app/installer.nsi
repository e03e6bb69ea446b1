; The Windows installer, for NSIS 3.08 or later. packaging/build_installer.py runs it, and defines:
;   APP (the app's folder), VERSION, ICON, LICENCE, OUTPUT and COMPRESSOR.
; It never touches a home.

!if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
  Target amd64-unicode  ; Debian's NSIS can, and a Wine without its 32-bit part runs nothing else
!else
  Target x86-unicode
!endif
SetCompressor ${COMPRESSOR}

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh
!include services.nsh

!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Dispatcher"
!define WINDOW "$INSTDIR\dispatcher-window.exe"
!define UNINSTALLER "$INSTDIR\uninstall-dispatcher.exe"
!define MENU "$SMPROGRAMS\Dispatcher"

; Exit statuses. NSIS gives 1 when it is cancelled, and 2 when a file can't be written.
!define IN_USE 3
!define FOLDER_NOT_EMPTY 4
!define WINDOWS_TOO_OLD 5
!define SERVICE_NOT_STARTED 6

Name "Dispatcher"
BrandingText "Dispatcher ${VERSION}"
OutFile "${OUTPUT}"
RequestExecutionLevel admin
ManifestDPIAware true
AllowSkipFiles off

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "Dispatcher"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileDescription "Dispatcher Setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "The Dispatcher contributors"

Var EarlierFolder

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEFINISHPAGE_BITMAP "${NSISDIR}\Contrib\Graphics\Wizard\nsis3-metro.bmp"
!insertmacro MUI_PAGE_LICENSE "${LICENCE}"
!define MUI_PAGE_CUSTOMFUNCTION_PRE SkipOnUpgrade
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE RequireOwnFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_RUN
!define MUI_FINISHPAGE_RUN_TEXT "Open Dispatcher"
!define MUI_FINISHPAGE_RUN_FUNCTION OpenWindow
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes Dispatcher and its services. Your profiles, settings and history stay."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse status reason
  MessageBox MB_ICONSTOP "${reason}" /SD IDOK
  SetErrorLevel ${status}
  Abort
!macroend

!macro ForAllUsers
  SetRegView 64
  SetShellVarContext all
!macroend

; The installer and the uninstaller each need a copy of these functions. The latter's names start with "un.".
!macro SharedFunctions un
  !insertmacro ServiceFunctions "${un}"

  ; Sets the error flag if the program in $0 still runs after five seconds. A running program can't be written to.
  Function ${un}WaitForEnd
    ${For} $1 1 20
      ClearErrors
      ${IfNot} ${FileExists} $0
        Return
      ${EndIf}
      FileOpen $2 $0 a
      ${IfNot} ${Errors}
        FileClose $2
        Return
      ${EndIf}
      Sleep 250
    ${Next}
    SetErrors
  FunctionEnd

  ; Nothing is ended by force, since it may be in the middle of a delivery.
  Function ${un}RequireEnd
    ${Do}
      Call ${un}WaitForEnd
      ${IfNot} ${Errors}
        Return
      ${EndIf}
    ${LoopWhile} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
      "Dispatcher is still running, for you or for another user of this computer.$\n$\n\
      Choose Quit in its File menu, and then press Retry." /SD IDCANCEL IDRETRY`
    Call ${un}StartStoppedServices
    SetErrorLevel ${IN_USE}
    Abort "Dispatcher is still running, so nothing was changed."
  FunctionEnd

  ; The window comes first, so that no service is stopped in vain.
  Function ${un}StopAndRemoveApp
    StrCpy $0 "${WINDOW}"
    Call ${un}RequireEnd
    Call ${un}StopServices
    StrCpy $0 "$INSTDIR\dispatcher.exe"
    Call ${un}RequireEnd
    DetailPrint "Removing the program's files"
    SetDetailsPrint none
    Delete "${WINDOW}"
    Delete "$INSTDIR\dispatcher.exe"
    RMDir /r "$INSTDIR\_internal"
    RMDir /r "$INSTDIR\licences"
    SetDetailsPrint both
  FunctionEnd
!macroend
!insertmacro SharedFunctions ""
!insertmacro SharedFunctions "un."

Function .onInit
  ${IfNot} ${AtLeastWin10}
  ${OrIfNot} ${RunningX64}
    !insertmacro Refuse ${WINDOWS_TOO_OLD} "Dispatcher needs 64-bit Windows 10, Windows Server 2016 or later."
  ${EndIf}
  !insertmacro ForAllUsers
  ReadRegStr $EarlierFolder HKLM "${ENTRY}" InstallLocation
  ${If} $EarlierFolder != ""  ; Its services name that folder.
    StrCpy $INSTDIR $EarlierFolder
  ${ElseIf} $INSTDIR == ""  ; /D= wasn't given.
    StrCpy $INSTDIR "$PROGRAMFILES64\Dispatcher"
  ${EndIf}
FunctionEnd

Function SkipOnUpgrade
  ${If} $EarlierFolder != ""
    Abort
  ${EndIf}
FunctionEnd

; Folders are deleted in it, so it must not be one with somebody's own files.
Function RequireOwnFolder
  ${DirState} $INSTDIR $0
  ${If} $0 == 1
  ${AndIfNot} ${FileExists} "${UNINSTALLER}"
  ${AndIfNot} ${FileExists} "${WINDOW}"
    !insertmacro Refuse ${FOLDER_NOT_EMPTY} "$INSTDIR holds other files. Choose a new or empty folder."
  ${EndIf}
FunctionEnd

; Explorer starts it as the person at the screen. The installer may be running as an administrator with another home.
Function OpenWindow
  Exec '"$WINDIR\explorer.exe" "${WINDOW}"'
FunctionEnd

Section
  Call RequireOwnFolder  ; A silent installation has no pages.
  Call StopAndRemoveApp
  SetOutPath $INSTDIR
  WriteUninstaller "${UNINSTALLER}"  ; It comes first, so that an interrupted installation can be run again.
  File /r "${APP}/*"

  CreateDirectory "${MENU}"
  CreateShortcut "${MENU}\Dispatcher.lnk" "${WINDOW}"
  CreateShortcut "${MENU}\Dispatcher manual.lnk" "$INSTDIR\_internal\dispatcher_gui\bundled\manual\index.html"
  CreateShortcut "${MENU}\Dispatcher commands.lnk" "$SYSDIR\cmd.exe" \
    '/k "set "PATH=$INSTDIR;%PATH%" && cd /d "%USERPROFILE%""'

  WriteRegStr HKLM "${ENTRY}" DisplayName "Dispatcher"
  WriteRegStr HKLM "${ENTRY}" DisplayVersion "${VERSION}"
  WriteRegStr HKLM "${ENTRY}" DisplayIcon "${WINDOW}"
  WriteRegStr HKLM "${ENTRY}" Publisher "The Dispatcher contributors"
  WriteRegStr HKLM "${ENTRY}" InstallLocation $INSTDIR
  WriteRegStr HKLM "${ENTRY}" UninstallString '"${UNINSTALLER}"'
  WriteRegStr HKLM "${ENTRY}" QuietUninstallString '"${UNINSTALLER}" /S'
  WriteRegDWORD HKLM "${ENTRY}" NoModify 1
  WriteRegDWORD HKLM "${ENTRY}" NoRepair 1
  SectionGetSize 0 $0
  WriteRegDWORD HKLM "${ENTRY}" EstimatedSize $0

  Call StartStoppedServices
  ${If} $FailedServices != ""
    MessageBox MB_ICONEXCLAMATION \
      "Dispatcher is installed, but Windows didn't start these again. Start them in Services:$FailedServices" /SD IDOK
    SetErrorLevel ${SERVICE_NOT_STARTED}
  ${EndIf}
SectionEnd

Function un.onInit
  !insertmacro ForAllUsers
  ${IfNot} ${FileExists} "${UNINSTALLER}"  ; It was copied elsewhere under another name, or given another folder.
    !insertmacro Refuse ${FOLDER_NOT_EMPTY} "Dispatcher isn't installed in $INSTDIR."
  ${EndIf}
FunctionEnd

Section Uninstall
  Call un.StopAndRemoveApp
  !insertmacro ForEachService un.DeleteService
  Delete "${MENU}\Dispatcher*.lnk"
  RMDir "${MENU}"
  DeleteRegKey HKLM "${ENTRY}"
  Delete "${UNINSTALLER}"
  RMDir $INSTDIR  ; only if it is empty
SectionEnd

; Stops, starts and deletes the services that `dispatcher service install` has made from the app in $INSTDIR.
; It asks Windows itself, since the app's files may be missing or half replaced.

!define SERVICES "SYSTEM\CurrentControlSet\Services"
!define SC_MANAGER_CONNECT 0x1
!define SERVICE_ALL_ACCESS 0xF01FF
!define SERVICE_CONTROL_STOP 1
!define SERVICE_STOPPED 1
!define SERVICE_RUNNING 4
!define ERROR_SERVICE_ALREADY_RUNNING 1056
!define STOP_SECONDS 130  ; Deliveries in flight get two minutes.

Var ServiceName
Var Service
Var StoppedServices
Var FailedServices

; Calls the function with $ServiceName set, and that service's handle in $Service.
!macro ForEachService function
  System::Call 'advapi32::OpenSCManagerW(p 0, p 0, i ${SC_MANAGER_CONNECT}) p .R0'
  StrCpy $R1 0
  ${Do}  ; The services are counted, and then taken from the last, since deleting one renumbers those after it.
    EnumRegKey $ServiceName HKLM "${SERVICES}" $R1
    IntOp $R1 $R1 + 1
  ${LoopUntil} $ServiceName == ""
  ${DoWhile} $R1 > 0
    IntOp $R1 $R1 - 1
    EnumRegKey $ServiceName HKLM "${SERVICES}" $R1
    ReadRegStr $R2 HKLM "${SERVICES}\$ServiceName" ImagePath
    StrCpy $R3 $R2 1
    ${IfThen} $R3 == '"' ${|} StrCpy $R2 $R2 "" 1 ${|}
    StrLen $R3 "$INSTDIR\dispatcher.exe"
    StrCpy $R2 $R2 $R3
    ${If} $R2 == "$INSTDIR\dispatcher.exe"
      System::Call 'advapi32::OpenServiceW(p R0, w "$ServiceName", i ${SERVICE_ALL_ACCESS}) p .s'
      Pop $Service
      Call ${function}
      System::Call 'advapi32::CloseServiceHandle(p $Service)'
    ${EndIf}
  ${Loop}
  System::Call 'advapi32::CloseServiceHandle(p R0)'
!macroend

!macro ServiceFunctions un
  Function ${un}StopService
    System::Call '*(i, i ${SERVICE_STOPPED}, i, i, i, i, i) p .R4'  ; a SERVICE_STATUS
    ${For} $R5 0 ${STOP_SECONDS}
      System::Call 'advapi32::QueryServiceStatus(p $Service, p R4)'
      System::Call '*$R4(i, i .R6)'
      ${If} $R6 = ${SERVICE_STOPPED}
        ${Break}
      ${ElseIf} $R5 = 0
        DetailPrint "Stopping the service $ServiceName"
        StrCpy $StoppedServices "$StoppedServices/$ServiceName/"
      ${EndIf}
      ${If} $R6 = ${SERVICE_RUNNING}  ; One that is still starting can't be told yet.
        System::Call 'advapi32::ControlService(p $Service, i ${SERVICE_CONTROL_STOP}, p R4)'
      ${EndIf}
      Sleep 1000
    ${Next}
    System::Free $R4
  FunctionEnd

  Function ${un}StopServices
    !insertmacro ForEachService ${un}StopService
  FunctionEnd

  ; One that its administrator had stopped stays stopped.
  Function ${un}StartIfStoppedHere
    System::Call 'shlwapi::StrStrW(w "$StoppedServices", w "/$ServiceName/") p .R4'
    ${If} $R4 P<> 0
      DetailPrint "Starting the service $ServiceName"
      System::Call 'advapi32::StartServiceW(p $Service, i 0, p 0) i .R4 ?e'
      Pop $R5
      ${If} $R4 = 0
      ${AndIf} $R5 <> ${ERROR_SERVICE_ALREADY_RUNNING}
        StrCpy $FailedServices "$FailedServices $ServiceName"
      ${EndIf}
    ${EndIf}
  FunctionEnd

  Function ${un}StartStoppedServices
    !insertmacro ForEachService ${un}StartIfStoppedHere
  FunctionEnd
!macroend

Function un.DeleteService
  DetailPrint "Removing the service $ServiceName"
  System::Call 'advapi32::DeleteService(p $Service)'
FunctionEnd

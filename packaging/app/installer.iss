; The Windows installer, for Inno Setup 6.3 or later. After packaging\build_app.py, run: iscc packaging\app\installer.iss

#define App SourcePath + "..\..\dist\dispatcher"
#define Version "1.0.0"

[Setup]
AppId=dispatcher-gui
AppName=Dispatcher
AppVersion={#Version}
DefaultDirName={autopf}\Dispatcher
DisableProgramGroupPage=yes
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
PrivilegesRequiredOverridesAllowed=dialog
LicenseFile=..\..\LICENSE
UninstallDisplayIcon={app}\dispatcher-window.exe
OutputDir=..\..\dist
OutputBaseFilename=dispatcher-{#Version}-setup
WizardStyle=modern
SolidCompression=yes

[Tasks]
Name: desktopicon; Description: "{cm:CreateDesktopIcon}"; Flags: unchecked

[InstallDelete]
; An earlier version's libraries and metadata would be mixed with this one's.
Type: filesandordirs; Name: "{app}\_internal"
Type: filesandordirs; Name: "{app}\licences"

[Files]
Source: "{#App}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Dispatcher"; Filename: "{app}\dispatcher-window.exe"
Name: "{autodesktop}\Dispatcher"; Filename: "{app}\dispatcher-window.exe"; Tasks: desktopicon
Name: "{autoprograms}\Dispatcher commands"; Filename: "{cmd}"; Parameters: "/k path {app};%PATH%"; WorkingDir: "%USERPROFILE%"

[Run]
Filename: "{app}\dispatcher-window.exe"; Description: "{cm:LaunchProgram,Dispatcher}"; Flags: postinstall nowait skipifsilent

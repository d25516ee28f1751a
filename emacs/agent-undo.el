;;; agent-undo.el --- Undo and time travel for Claude Code's changes  -*- lexical-binding: t; -*-

;; Version: 0.2.0
;; Package-Requires: ((emacs "29.1"))
;; Keywords: tools, vc
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A front end for the agent-undo program, which records what Claude Code
;; does to your files.  Take back the change under point, or move the code
;; to an earlier turn, and keep your own edits.  With agent-shell, the
;; conversation can go back too.
;;
;; Run `agent-undo-setup' first.  `agent-undo-mode' then puts the commands
;; on a prefix key, and `agent-undo-timeline' shows the turns.
;;
;; This file asks and shows.  The program decides everything.

;;; Code:

(require 'cl-lib)
(require 'json)
(require 'map)
(require 'project)
(require 'seq)
(require 'subr-x)
(require 'tabulated-list)

(declare-function agent-shell-buffers "ext:agent-shell")
(declare-function agent-shell-get-config "ext:agent-shell")
(declare-function agent-shell-insert "ext:agent-shell")
(declare-function agent-shell-restart "ext:agent-shell")
(declare-function agent-shell-shell-buffer "ext:agent-shell")
(declare-function agent-shell-start "ext:agent-shell")
(declare-function agent-shell-status "ext:agent-shell")
(declare-function agent-shell-subscribe-to "ext:agent-shell")
(defvar agent-shell--state)
(defvar agent-shell-mode-hook)
(defvar agent-shell-session-restore-verbosity)
(defvar comint-last-prompt)

(defgroup agent-undo nil
  "Undo and time travel for Claude Code's changes."
  :group 'tools
  :prefix "agent-undo-")

(defcustom agent-undo-program nil
  "The agent-undo program.
If nil, it is the one in the variable `exec-path', or else the one in
the clone that holds this file."
  :type '(choice (const :tag "Find it" nil) string))

(defcustom agent-undo-load-timeout 60
  "Seconds after which a session that has not loaded is reported."
  :type 'number)

(defface agent-undo-current '((t :inherit (bold success)))
  "Face for the turn that the code stands at.")

(defface agent-undo-undone '((t :inherit shadow))
  "Face for what has been undone.")

(defconst agent-undo--oldest-program "0.2.0"
  "The first version of the program that has all that this file uses.")

(defconst agent-undo--bundled-program
  (expand-file-name "../bin/agent-undo"
                    (file-name-directory
                     (file-truename (or load-file-name buffer-file-name ""))))
  "Where the program is, if this file lies in a clone.")

;;;; What a command acts on

(cl-defstruct (agent-undo--target (:constructor agent-undo--target-create)
                                  (:copier nil))
  "A project, and one of its sessions.
That is SESSION, else the one in SHELL, else the project's newest."
  directory shell session)

(defvar-local agent-undo--shown nil
  "The target that this buffer shows.")

(defun agent-undo--pin (target session)
  "Return a copy of TARGET that means SESSION."
  (agent-undo--target-create :directory (agent-undo--target-directory target)
                             :shell (agent-undo--target-shell target)
                             :session session))

(defun agent-undo--here ()
  "Return the target of a command in the current buffer."
  (when (agent-undo--adopt-shell)
    (agent-undo-refresh)
    (user-error "This table was out of date, and now shows the open shell"))
  (or agent-undo--shown
      (let* ((shell (agent-undo--find-shell))
             (directory (buffer-local-value 'default-directory
                                            (or shell (current-buffer)))))
        (when (file-remote-p directory)
          (user-error "Only projects on this machine are recorded"))
        (agent-undo--target-create :directory (expand-file-name directory)
                                   :shell shell))))

(defun agent-undo--root (target)
  "Return the top folder of TARGET's project, or nil if that is unknown."
  (let ((directory (agent-undo--target-directory target)))
    (if-let* ((project (project-current nil directory)))
        (project-root project)
      (and (agent-undo--target-shell target) directory))))

(defun agent-undo--live-shell (target)
  "Return TARGET's shell, unless it has none or that has been killed."
  (let ((shell (agent-undo--target-shell target)))
    (and (buffer-live-p shell) shell)))

(defun agent-undo--shells (directory)
  "Return the shells that work on DIRECTORY's project, the latest used first.
Outside any project, those are the ones that started in it or above it."
  (when (and (featurep 'agent-shell) (not (file-remote-p directory)))
    (let ((project (project-current nil directory)))
      (seq-filter (lambda (shell)
                    (let ((own (buffer-local-value 'default-directory shell)))
                      (cond ((file-remote-p own) nil)
                            ;; A work tree or a repository within it is another project.
                            (project (when-let* ((its (project-current nil own)))
                                       (file-equal-p (project-root its) (project-root project))))
                            (t (file-in-directory-p directory own)))))
                  (agent-shell-buffers)))))

(defun agent-undo--find-shell ()
  "Return the Claude Code shell for this buffer, if any."
  (if (and (featurep 'agent-shell)
           (derived-mode-p 'agent-shell-mode
                           'agent-shell-viewport-view-mode
                           'agent-shell-viewport-edit-mode))
      (when-let* ((own (agent-shell-shell-buffer :no-error t :no-create t)))
        (unless (agent-undo--claude-p own)
          (user-error "%s runs another agent, and only Claude Code is recorded"
                      (buffer-name own)))
        own)
    (agent-undo--project-shell)))

(defun agent-undo--project-shell ()
  "Return the latest used Claude Code shell of this buffer's project, if any."
  (seq-find #'agent-undo--claude-p (agent-undo--shells default-directory)))

(defun agent-undo--idle-p (shell)
  "Return non-nil if no turn is running in SHELL."
  (eq (agent-shell-status :shell-buffer shell) 'ready))

(defun agent-undo--claude-p (shell)
  "Return non-nil if the agent in SHELL is Claude Code."
  (eq (map-elt (agent-shell-get-config shell) :identifier) 'claude-code))

(defun agent-undo--session-of (shell)
  "Return the id that SHELL has for its session, if it has one yet."
  (if (fboundp 'agent-shell-session-id)
      (agent-shell-session-id :shell-buffer shell)
    (map-nested-elt (buffer-local-value 'agent-shell--state shell)
                    '(:session :id))))

(defvar agent-undo--writer nil
  "The process of the latest command that may change files.")

(defun agent-undo--check-idle (target)
  "Signal a `user-error' if TARGET's shell or a command is still at work."
  (when (process-live-p agent-undo--writer)
    (user-error "The last agent-undo command is still running"))
  (when-let* ((shell (agent-undo--live-shell target)))
    (unless (agent-undo--idle-p shell)
      (user-error "%s is busy; wait for the turn to end, or interrupt it"
                  (buffer-name shell)))))

(defun agent-undo--ask-about-other-shells (target)
  "Ask before changing files on which another shell than TARGET's is at work."
  (dolist (shell (agent-undo--shells (agent-undo--target-directory target)))
    (unless (or (agent-undo--idle-p shell)
                (y-or-n-p (format "%s is busy with the same files; change them anyway? "
                                  (buffer-name shell))))
      (user-error "Nothing was changed"))))

;;;; Running the program

(defun agent-undo--find-program ()
  "Return the program's file name, or nil if it is missing."
  (if agent-undo-program
      (executable-find agent-undo-program)
    (or (executable-find "agent-undo")
        (executable-find agent-undo--bundled-program))))

(defun agent-undo--arguments (target command &rest operands)
  "Return the arguments that run COMMAND on TARGET, with OPERANDS.
COMMAND is a list of its name and its flags."
  (let ((session (agent-undo--target-session target))
        (shell (agent-undo--live-shell target)))
    (append command
            (cond
             (session (list "--session" session))
             ;; The shell keeps its first id through /clear.
             (shell (list "--live" "--session"
                          (or (agent-undo--session-of shell)
                              (user-error "%s has no session yet"
                                          (buffer-name shell))))))
            (and operands (cons "--" operands)))))

(defun agent-undo--with-raw-bytes (text)
  "Return TEXT with the bytes that the program's JSON wrote as surrogates."
  (replace-regexp-in-string
   "[\udc80-\udcff]"
   (lambda (char) (string (unibyte-char-to-multibyte (- (aref char 0) #xdc00))))
   text t t))

(defun agent-undo--start (target arguments callback)
  "Run the program in TARGET with ARGUMENTS, and return its process.
When it has ended, call CALLBACK with its status, output and errors."
  (let* ((default-directory (agent-undo--target-directory target))
         (program (or (agent-undo--find-program)
                      (user-error "The agent-undo program was not found; see `agent-undo-setup'")))
         (output nil)
         (errors nil)
         (stderr (make-pipe-process
                  :name "agent-undo errors" :coding 'utf-8-unix :noquery t
                  :filter (lambda (_ text) (push text errors))
                  :sentinel #'ignore))
         (finish (lambda (process)
                   (while (accept-process-output stderr 0 nil t))
                   (kill-buffer (process-buffer stderr))
                   (funcall callback
                            (process-exit-status process)
                            (apply #'concat (nreverse output))
                            (apply #'concat (nreverse errors)))))
         (process (make-process
                   :name "agent-undo"
                   :command (cons program (mapcar #'agent-undo--with-raw-bytes arguments))
                   :connection-type 'pipe :coding 'utf-8-unix :stderr stderr
                   :filter (lambda (_ text) (push text output))
                   ;; A sentinel is no place to ask a question or to revert.
                   :sentinel (lambda (process _)
                               (unless (process-live-p process)
                                 (run-at-time 0 nil finish process))))))
    process))

(defun agent-undo--run (target arguments callback)
  "Run the program in TARGET with ARGUMENTS, and return its process.
Call CALLBACK with its JSON as an alist, whose `error' tells a failure."
  (agent-undo--start
   target (cons "--json" arguments)
   (lambda (status output errors)
     (funcall callback
              (or (agent-undo--parse output)
                  `((error . ,(format "The program ended with status %s." status))
                    (hint . ,(string-trim errors))))))))

(defun agent-undo--parse (output)
  "Return the JSON object in OUTPUT, or nil if there is none."
  ;; The built-in parser rejects the escapes of bytes that are not UTF-8.
  (let ((json-object-type 'alist)
        (json-array-type 'list)
        (json-key-type 'symbol)
        (json-false nil)
        (json-null nil))
    (condition-case nil
        (json-read-from-string output)
      (json-error nil))))

(defun agent-undo--failure (reply)
  "Return the text of REPLY's error, or nil if it has none."
  (let-alist reply
    (and .error (string-trim (concat .error " " .hint)))))

(defun agent-undo--wait-for (target arguments)
  "Return the JSON of the program in TARGET with ARGUMENTS.
This is for what a question needs, so that keys typed ahead answer it."
  (let (reply)
    (agent-undo--run target arguments (lambda (answer) (setq reply answer)))
    (while (not reply)
      (accept-process-output nil 0.05))
    (when-let* ((failure (agent-undo--failure reply)))
      (user-error "%s" failure))
    reply))

;;;; Showing an answer

(defun agent-undo--display (buffer asked-at)
  "Show BUFFER, and select it if the user has typed nothing since ASKED-AT.
That is a value of `num-nonmacro-input-events'.  Keys that were meant
for another buffer must not choose anything in this one."
  (if (= asked-at num-nonmacro-input-events)
      (pop-to-buffer buffer)
    (display-buffer buffer)))

(define-derived-mode agent-undo-report-mode special-mode "Agent-Undo"
  "Major mode for an answer of agent-undo, and the ways on from it."
  :interactive nil
  (setq-local revert-buffer-function #'ignore))

(defun agent-undo--report (target text ways asked-at)
  "Show TEXT about TARGET, and offer WAYS on.
Each is a list of a key, a label and a function.  For ASKED-AT, see
`agent-undo--display'."
  (message nil)
  (with-current-buffer (get-buffer-create "*agent-undo*")
    (agent-undo-report-mode)
    (setq agent-undo--shown target
          default-directory (agent-undo--target-directory target))
    (use-local-map (make-composed-keymap nil agent-undo-report-mode-map))
    (let ((inhibit-read-only t))
      (erase-buffer)
      (insert (agent-undo--with-raw-bytes text) "\n\n")
      (pcase-dolist (`(,key ,label ,function) ways)
        (let ((command (lambda (&optional _button)
                         (interactive)
                         (funcall function)
                         (quit-windows-on "*agent-undo*" t))))
          (keymap-local-set key command)
          (insert (propertize key 'face 'help-key-binding) "  ")
          (insert-text-button label 'action command 'follow-link t)
          (insert "\n")))
      (insert (propertize "q" 'face 'help-key-binding) "  close\n"))
    (goto-char (point-min))
    (agent-undo--display (current-buffer) asked-at)))

(defun agent-undo--show-patch (target command operand)
  "Show in `diff-mode' the patch that COMMAND gives for OPERAND in TARGET."
  (let ((asked-at num-nonmacro-input-events))
    (agent-undo--start
     target (agent-undo--arguments target (list command "--patch") operand)
     (lambda (status patch errors)
       (cond
        ((/= status 0) (message "%s" (string-trim errors)))
        ((string-empty-p patch) (message "%s: no differences" operand))
        (t (with-current-buffer (get-buffer-create "*agent-undo diff*")
             (let ((inhibit-read-only t))
               (erase-buffer)
               (insert patch))
             (setq default-directory (or (agent-undo--root target)
                                         (agent-undo--target-directory target))
                   buffer-read-only t)
             (diff-mode)
             (goto-char (point-min))
             (agent-undo--display (current-buffer) asked-at))))))))

(defun agent-undo--typed-part (prompt)
  "Return PROMPT without the text of the files that were attached to it."
  (with-temp-buffer
    (insert (or prompt ""))
    (goto-char (point-min))
    (while (re-search-forward "^<context ref=\"" nil t)
      (delete-region (match-beginning 0)
                     (or (search-forward "\n</context>" nil t) (point-max))))
    (goto-char (point-min))
    ;; A mention comes back as a link, on a line of its own.
    (while (re-search-forward "\n?\\[\\(@[^\n]+\\)\\](file://.*)\n?" nil t)
      (replace-match " \\1" t))
    (string-trim (buffer-string))))

(defun agent-undo--one-line (text)
  "Return the start of TEXT, on one line."
  (agent-undo--with-raw-bytes (string-clean-whitespace (string-limit (or text "") 300))))

;;;; Changing files

(defun agent-undo--stamp (buffer)
  "Return a value that is different after each write to BUFFER's file."
  (when-let* ((attributes (file-attributes
                           (file-truename (buffer-file-name buffer)))))
    (list (file-attribute-inode-number attributes)
          (file-attribute-status-change-time attributes))))

(defun agent-undo--stamps ()
  "Return each buffer that visits a local file, with that file's stamp."
  (cl-loop for buffer in (buffer-list)
           for file = (buffer-file-name buffer)
           when (and file (not (file-remote-p file)))
           collect (cons buffer (agent-undo--stamp buffer))))

(defun agent-undo--revert-changed (stamps)
  "Revert the unmodified buffers whose files have changed since STAMPS.
Return a line of text for each one that is left as it was."
  (cl-loop for (buffer . stamp) in stamps
           when (and (buffer-live-p buffer)
                     (buffer-file-name buffer)
                     (not (equal stamp (agent-undo--stamp buffer)))
                     (agent-undo--revert buffer))
           collect it))

(defun agent-undo--revert (buffer)
  "Revert BUFFER and return nil, or return why that was not done."
  (with-current-buffer buffer
    (cond
     ((buffer-modified-p)
      (format "%s has unsaved edits, so it was not reverted. Saving it overwrites this step."
              (buffer-name)))
     ((not (file-exists-p buffer-file-name))
      (format "The file of %s is gone. Its buffer stays." (buffer-name)))
     (t (condition-case failure
            (ignore (revert-buffer t t t))
          (error (format "%s could not be reverted: %s"
                         (buffer-name) (error-message-string failure))))))))

(defun agent-undo--offer-to-save (target)
  "Offer to save the modified buffers of TARGET's project."
  (let ((root (or (agent-undo--root target) "/")))
    (save-some-buffers
     nil (lambda ()
           (and buffer-file-name
                (not (file-remote-p buffer-file-name))
                (file-in-directory-p buffer-file-name root))))))

(defun agent-undo--change (target arguments &optional open)
  "Run the program in TARGET with ARGUMENTS that change files.
If that makes a session, OPEN is the function that opens it; see
`agent-undo--open-branch'."
  (when (and open (not (agent-undo--live-shell target)))
    (user-error "This needs a Claude Code shell of agent-shell; `agent-undo-goto-turn' moves the code alone"))
  (agent-undo--check-idle target)
  (agent-undo--ask-about-other-shells target)
  (agent-undo--offer-to-save target)
  (agent-undo--check-idle target)
  (let ((stamps (agent-undo--stamps))
        (asked-at num-nonmacro-input-events))
    (message "agent-undo: working...")
    (setq agent-undo--writer
          (agent-undo--run
           target arguments
           (lambda (reply)
             (let ((warnings (agent-undo--revert-changed stamps)))
               (when (alist-get 'branch reply)
                 (agent-undo--open-branch target reply warnings open asked-at))
               (agent-undo--tell target reply warnings open asked-at)
               (agent-undo--refresh-tables)))))))

(defun agent-undo--tell (target reply warnings open asked-at)
  "Tell the outcome REPLY in TARGET, and WARNINGS about buffers.
OPEN and ASKED-AT are as in `agent-undo--change'."
  (let-alist reply
    (let ((text (or (agent-undo--failure reply)
                    (agent-undo--in-our-words .message .session))))
      (if (or .error .left .cautions .ways warnings)
          (agent-undo--report
           target (string-join (cons text warnings) "\n")
           (mapcar (lambda (way)
                     (list (alist-get 'key way)
                           (alist-get 'label way)
                           (apply-partially #'agent-undo--change target
                                            (alist-get 'arguments way) open)))
                   .ways)
           asked-at)
        ;; The indented lines list each file.
        (message "%s" (replace-regexp-in-string "\n +.*" "" text))))))

(defun agent-undo--in-our-words (text session)
  "Return the program's TEXT about SESSION, with its commands cut short."
  (thread-last text
               (string-replace (concat " --session " session) "")
               (replace-regexp-in-string "\\? agent-undo redo$"
                                         "? M-x agent-undo-redo")))

;;;; Opening a new session

(defun agent-undo--restart-shell (shell session)
  "Replace SHELL by one that resumes SESSION."
  (unless (agent-undo--idle-p shell)
    (error "A new turn has begun in %s" (buffer-name shell)))
  (with-current-buffer shell
    (when-let* ((end-of-prompt (cdr (bound-and-true-p comint-last-prompt)))
                (draft (string-trim (buffer-substring-no-properties
                                     end-of-prompt (point-max))))
                ((not (string-empty-p draft))))
      (kill-new draft))
    (agent-shell-restart :session-id session)))

(defun agent-undo--second-shell (shell session)
  "Resume SESSION in a new shell beside SHELL."
  (let ((default-directory (buffer-local-value 'default-directory shell)))
    (agent-shell-start :config (agent-shell-get-config shell)
                       :session-id session)))

(defun agent-undo--resume (open shell session)
  "Have OPEN resume SESSION from SHELL with a replay.  Return the new shell."
  (let* ((new nil)
         ;; The option is read after OPEN returns, so binding it would not do.
         (agent-shell-mode-hook
          (cons (lambda ()
                  (setq new (current-buffer))
                  (setq-local agent-shell-session-restore-verbosity 'full))
                agent-shell-mode-hook)))
    (funcall open shell session)
    (or new (error "No shell was opened"))))

(defun agent-undo--open-branch (target reply warnings open asked-at)
  "Open the session that REPLY made from TARGET, and await its load.
OPEN is called with TARGET's shell and the session's id.  For WARNINGS
and ASKED-AT, see `agent-undo--tell'."
  (let ((shell (agent-undo--target-shell target))
        (branch (alist-get 'branch reply))
        (fail (apply-partially #'agent-undo--report-unloaded
                               target reply warnings (float-time) asked-at)))
    (condition-case failure
        (let ((new (agent-undo--resume open shell (alist-get 'session branch))))
          (unless (buffer-live-p shell)
            (agent-undo--move-tables shell new))
          (agent-undo--await-load new branch fail))
      ((error quit) (run-at-time 0 nil fail (error-message-string failure))))))

(defun agent-undo--await-load (shell branch fail)
  "Put BRANCH's cut prompt at SHELL's input once it has loaded.
If it does not load, call FAIL with the reason."
  (let* ((settled nil)
         (once (lambda (function &rest arguments)
                 (unless settled
                   (setq settled t)
                   ;; By then the shell has finished with the event.
                   (apply #'run-at-time 0 nil function arguments)))))
    (run-at-time agent-undo-load-timeout nil once fail "the shell gave no answer")
    (agent-shell-subscribe-to
     :shell-buffer shell
     :on-event
     (lambda (event)
       (pcase (map-elt event :event)
         ('clean-up (funcall once fail "the shell was closed"))
         ('init-finished
          ;; After a failed load, agent-shell opens another session unasked.
          (if (equal (agent-undo--session-of shell) (alist-get 'session branch))
              (funcall once #'agent-undo--finish-load shell branch)
            (funcall once fail "the shell opened another"))))))))

(defun agent-undo--finish-load (shell branch)
  "Put BRANCH's cut prompt at the input of SHELL, which has loaded it."
  (let ((prompt (agent-undo--typed-part (alist-get 'prompt branch))))
    (when (and (buffer-live-p shell) (not (string-empty-p prompt)))
      (with-current-buffer shell
        (let ((start (point-max)))
          (agent-shell-insert :text prompt :no-focus t :shell-buffer shell)
          (goto-char start)
          (when (looking-at "\n+")
            (replace-match ""))
          (goto-char (point-max))
          (dolist (window (get-buffer-window-list shell nil t))
            (set-window-point window (point-max)))))))
  (agent-undo--refresh-tables))

(defun agent-undo--report-unloaded (target reply warnings time asked-at reason)
  "Say that the session that REPLY made from TARGET did not load, for REASON.
REPLY came at TIME.  For WARNINGS and ASKED-AT, see `agent-undo--tell'."
  (let-alist reply
    (let ((old (agent-undo--pin target .session)))
      (agent-undo--report
       old
       (string-join
        `(,(format "The new session did not load: %s." reason)
          ,(if .done (format "The code has moved to %s." .target) "No file was changed.")
          ,(concat "Its id:           " .branch.session)
          ,(concat "The old one's id: " .session)
          "M-x agent-shell-resume-session opens either."
          ,@warnings)
        "\n")
       (when .done
         `(("U" "redo: put the code back"
            ,(apply-partially #'agent-undo--redo-step-of old time))))
       asked-at))))

(defun agent-undo--redo-step-of (target time)
  "Reverse TARGET's latest step, unless it was taken after TIME."
  (let-alist (agent-undo--wait-for target (agent-undo--arguments target '("list" "--steps")))
    (when (> (alist-get 'time (car .steps)) time)
      (user-error "Another step has been taken since; go to a turn instead")))
  (agent-undo--change target (agent-undo--arguments target '("redo"))))

;;;; Tables

(defvar-local agent-undo--command nil
  "The command whose answer this table shows.")

(defvar-local agent-undo--rows-function nil
  "The function that makes this table's rows from that answer.")

(defvar-local agent-undo--requests 0
  "How many times this table has asked.  Only the latest answer counts.")

(defvar-local agent-undo--followed nil
  "Whether the end of a turn in this shell refreshes the tables.")

(defun agent-undo--tables ()
  "Return the buffers that show a table."
  (seq-filter (lambda (buffer) (buffer-local-value 'agent-undo--command buffer))
              (buffer-list)))

(defun agent-undo--open-table (kind mode)
  "Show the table of KIND in MODE, for the current buffer's target."
  (let* ((target (agent-undo--here))
         (shell (agent-undo--live-shell target))
         (owner (if shell
                    (buffer-name shell)
                  (abbreviate-file-name (or (agent-undo--root target) default-directory)))))
    (pop-to-buffer (format "*agent-undo %s: %s*" kind owner))
    (funcall mode)
    (setq agent-undo--shown target
          default-directory (agent-undo--target-directory target))
    (agent-undo--print nil "Loading...")
    (agent-undo-refresh)))

(defun agent-undo--follow (shell)
  "Refresh the tables whenever a turn ends in SHELL."
  (with-current-buffer shell
    (unless agent-undo--followed
      (setq agent-undo--followed t)
      (agent-shell-subscribe-to
       :shell-buffer shell :event 'turn-complete
       :on-event (lambda (_) (agent-undo--refresh-tables))))))

(defun agent-undo--move-tables (old new)
  "Have the tables of the shell OLD go with NEW, which has replaced it."
  (dolist (table (agent-undo--tables))
    (with-current-buffer table
      (when (eq (agent-undo--target-shell agent-undo--shown) old)
        (setq agent-undo--shown (agent-undo--pin agent-undo--shown nil))
        (setf (agent-undo--target-shell agent-undo--shown) new)))))

(defun agent-undo--adopt-shell ()
  "If this is a table without a shell, give it its project's.  Say if it got one."
  (when-let* ((agent-undo--command)
              ((not (agent-undo--live-shell agent-undo--shown)))
              (shell (agent-undo--project-shell)))
    ;; The rows may be another session's, so no key must act on them.
    (agent-undo--print nil "Loading...")
    (rename-buffer (concat (car (split-string (buffer-name) ": ")) ": " (buffer-name shell) "*") t)
    (setq agent-undo--shown
          (agent-undo--target-create
           :directory (buffer-local-value 'default-directory shell) :shell shell))))

(defun agent-undo--refresh-tables ()
  "Refresh every table."
  (dolist (table (agent-undo--tables))
    (with-current-buffer table
      (agent-undo-refresh))))

(defun agent-undo-refresh (&rest _)
  "Read this table again."
  (interactive nil agent-undo-timeline-mode agent-undo-changes-mode)
  (agent-undo--adopt-shell)
  (let* ((table (current-buffer))
         (request (cl-incf agent-undo--requests))
         (shell (agent-undo--target-shell agent-undo--shown))
         (target (if (and shell (not (buffer-live-p shell)))
                     agent-undo--shown
                   (agent-undo--pin agent-undo--shown nil))))
    (when (buffer-live-p shell)
      (agent-undo--follow shell))
    (condition-case failure
        (agent-undo--run
         target (agent-undo--arguments target agent-undo--command)
         (lambda (reply)
           (when (buffer-live-p table)
             (with-current-buffer table
               (when (and agent-undo--command (= request agent-undo--requests))
                 (agent-undo--fill reply))))))
      (error (agent-undo--print nil (error-message-string failure))))))

(defun agent-undo--fill (reply)
  "Show REPLY in this table.  Its keys then act on REPLY's session."
  (let ((failure (agent-undo--failure reply))
        (session (alist-get 'session reply)))
    (if (or failure (not session))
        (agent-undo--print nil (concat (or failure "Nothing is recorded here yet.")
                                       "\nM-x agent-undo-setup checks the installation."))
      (setq agent-undo--shown (agent-undo--pin agent-undo--shown session))
      (agent-undo--print (funcall agent-undo--rows-function reply)
                         (when (alist-get 'more reply)
                           "+ lists the older changes too.")))))

(defun agent-undo--print (rows footer)
  "Draw ROWS, and below them FOOTER, if that is not nil.
Point stays on its row.  If it had none, it goes to where the code stands."
  (let ((id (tabulated-list-get-id)))
    (setq tabulated-list-entries rows)
    (tabulated-list-print t)
    (unless (assoc id rows)
      (when (re-search-forward "^>" nil t)
        (beginning-of-line))))
  (when footer
    (save-excursion
      (let ((inhibit-read-only t))
        (goto-char (point-max))
        (insert (propertize footer 'face 'shadow) "\n"))))
  (dolist (window (get-buffer-window-list nil nil t))
    (set-window-point window (point))))

(defun agent-undo--row (id face &rest cells)
  "Return the row ID with CELLS, all in FACE if that is not nil."
  (list id (vconcat (mapcar (lambda (cell)
                              (if face (propertize cell 'face face) cell))
                            cells))))

(defun agent-undo--row-at-point ()
  "Return the reference of the row at point."
  (or (tabulated-list-get-id) (user-error "There is no row here")))

;;;; Turns

(defvar-keymap agent-undo-timeline-mode-map
  :doc "Keymap for `agent-undo-timeline-mode'."
  "RET" #'agent-undo-goto-turn
  "g" #'agent-undo-goto-turn
  "w" #'agent-undo-rewind-turn
  "f" #'agent-undo-fork-turn
  "d" #'agent-undo-diff
  "m" #'agent-undo-mark-turn
  "c" #'agent-undo-changes
  "U" #'agent-undo-redo
  "r" #'agent-undo-refresh)

(define-derived-mode agent-undo-timeline-mode tabulated-list-mode "Timeline"
  "Major mode for the turns of a Claude Code session.

\\{agent-undo-timeline-mode-map}"
  :interactive nil
  (setq tabulated-list-format [("" 1) ("Turn" 5) ("Time" 12) ("Changes" 20)
                               ("Names" 12) ("Prompt" 0)]
        agent-undo--command '("turns")
        agent-undo--rows-function #'agent-undo--turn-rows)
  (setq-local revert-buffer-function #'agent-undo-refresh)
  (tabulated-list-init-header))

(defun agent-undo--turns (reply)
  "Return each turn of REPLY, oldest first, after one for the start."
  (cons '((ref . "t0") (prompt . "(the session's start)"))
        (alist-get 'turns reply)))

(defun agent-undo--turn-rows (reply)
  "Return the timeline's rows for REPLY."
  (mapcar (lambda (turn)
            (let-alist turn
              (let ((current (equal .ref (alist-get 'current reply))))
                (agent-undo--row
                 .ref
                 (cond (current 'agent-undo-current)
                       ((equal .undone "wholly") 'agent-undo-undone))
                 (cond (current ">") ((equal .undone "partly") "~") (t ""))
                 .ref
                 (if .time (format-time-string "%b %e %R" .time) "")
                 (if .files
                     (format "+%d -%d, %d file%s" .added .removed
                             (length .files) (if (cdr .files) "s" ""))
                   "")
                 (string-join .names " ")
                 (agent-undo--one-line (agent-undo--typed-part .prompt))))))
          (agent-undo--turns reply)))

(defun agent-undo--pick-turn (question)
  "Ask QUESTION, with each turn as a choice, and return a reference.
It remembers whose turns were offered; see `agent-undo--target-of'."
  (let* ((target (agent-undo--here))
         (reply (agent-undo--wait-for target (agent-undo--arguments target '("turns"))))
         (choices (mapcar (pcase-lambda (`(,ref [,mark ,_ ,_ ,_ ,names ,prompt]))
                            (cons (string-clean-whitespace
                                   (string-join (list ref mark names prompt) " "))
                                  ref))
                          (reverse (agent-undo--turn-rows reply))))
         (table (lambda (text predicate action)
                  (if (eq action 'metadata)
                      '(metadata (display-sort-function . identity)
                                 (cycle-sort-function . identity))
                    (complete-with-action action choices text predicate)))))
    (unless (alist-get 'turns reply)
      (user-error "No turn is recorded here yet"))
    (let ((answer (completing-read question table)))
      (when (string-blank-p answer)
        (user-error "No turn was picked"))
      ;; A reference or a name will do as typed.
      (propertize (or (cdr (assoc answer choices)) (string-trim answer))
                  'agent-undo-target (agent-undo--pin target (alist-get 'session reply))))))

(defun agent-undo--target-of (operand)
  "Return the target that OPERAND was picked from, or else this buffer's."
  (or (and operand (get-text-property 0 'agent-undo-target operand))
      (agent-undo--here)))

(defun agent-undo--read-turn (question)
  "Return the turn at point in the timeline.  Elsewhere, ask QUESTION."
  (if (derived-mode-p 'agent-undo-timeline-mode)
      (agent-undo--row-at-point)
    (agent-undo--pick-turn question)))

(defun agent-undo--settled (target)
  "Return TARGET, pinned to the newest session if nothing else names one.
With two running, the program would not choose."
  (if (or (agent-undo--target-session target) (agent-undo--live-shell target))
      target
    (agent-undo--check-idle target)
    (agent-undo--pin target (alist-get 'session (agent-undo--wait-for target '("turns"))))))

(defun agent-undo--apply (command &optional operand open)
  "Run COMMAND, which may change files, with OPERAND if that is not nil.
For OPEN, see `agent-undo--change'."
  (let ((target (agent-undo--settled (agent-undo--target-of operand))))
    (agent-undo--change
     target
     (apply #'agent-undo--arguments target (list command) (ensure-list operand))
     open)))

;;;###autoload
(defun agent-undo-timeline ()
  "Show each turn of the session, and where the code stands."
  (interactive)
  (agent-undo--open-table "timeline" #'agent-undo-timeline-mode))

;;;###autoload
(defun agent-undo-goto-turn (turn)
  "Move the code to how TURN left it.  Your edits and the conversation stay.
TURN is a reference such as \"t2\", or a turn's name."
  (interactive (list (agent-undo--read-turn "Move the code to: ")))
  (agent-undo--apply "goto" turn))

;;;###autoload
(defun agent-undo-list ()
  "Pick a turn with completion, and move the code there."
  (interactive)
  (agent-undo-goto-turn (agent-undo--pick-turn "Move the code to: ")))

;;;###autoload
(defun agent-undo-rewind-turn (turn)
  "Move the code and the conversation to TURN, in the shell's own window.
The prompt that followed TURN returns to the input.  Text that you had
typed there goes to the kill ring.  The old session stays resumable."
  (interactive (list (agent-undo--read-turn "Rewind to: ")))
  (agent-undo--apply "rewind" turn #'agent-undo--restart-shell))

;;;###autoload
(defun agent-undo-fork-turn (turn)
  "Move the code to TURN, and go on from there in a new shell.
The original shell stays open, on the same files."
  (interactive (list (agent-undo--read-turn "Fork at: ")))
  (agent-undo--apply "fork" turn #'agent-undo--second-shell))

;;;###autoload
(defun agent-undo-redo ()
  "Reverse the latest undo, goto or rewind, in the code alone."
  (interactive)
  (agent-undo--apply "redo"))

;;;###autoload
(defun agent-undo-diff (turn)
  "Show how the files differ now from how TURN left them."
  (interactive (list (agent-undo--read-turn "Compare now with: ")))
  (agent-undo--show-patch (agent-undo--target-of turn) "diff" turn))

;;;###autoload
(defun agent-undo-mark-turn (turn name)
  "Give TURN a NAME, which then works as its reference does."
  (interactive (let ((turn (agent-undo--read-turn "Name the turn: ")))
                 (list turn (read-string (format "Name for %s: " turn)))))
  (let ((target (agent-undo--target-of turn)))
    (agent-undo--run
     target (agent-undo--arguments target '("mark") name turn)
     (lambda (reply)
       (message "%s" (or (agent-undo--failure reply)
                         (format "%s is now called %s" turn name)))
       (agent-undo--refresh-tables)))))

;;;; Single changes

(defvar-keymap agent-undo-changes-mode-map
  :doc "Keymap for `agent-undo-changes-mode'."
  "RET" #'agent-undo-show-change
  "d" #'agent-undo-show-change
  "u" #'agent-undo-undo-change
  "U" #'agent-undo-redo-change
  "+" #'agent-undo-all-changes
  "t" #'agent-undo-timeline
  "r" #'agent-undo-refresh)

(define-derived-mode agent-undo-changes-mode tabulated-list-mode "Changes"
  "Major mode for the changes of a Claude Code session, newest first.

\\{agent-undo-changes-mode-map}"
  :interactive nil
  (setq tabulated-list-format [("Change" 16) ("Turn" 5) ("State" 13) ("What" 0)]
        agent-undo--command '("list")
        agent-undo--rows-function #'agent-undo--change-rows)
  (setq-local revert-buffer-function #'agent-undo-refresh)
  (tabulated-list-init-header))

(defun agent-undo--change-rows (reply)
  "Return the rows for the entries of REPLY and of its earlier sessions."
  (cl-loop for listing in (cons reply (alist-get 'earlier reply))
           append (mapcan #'agent-undo--entry-rows (alist-get 'entries listing))))

(defun agent-undo--entry-rows (entry)
  "Return the rows for ENTRY, its files and their hunks."
  (let-alist entry
    (cons (agent-undo--change-row
           entry 0 (format "t%d" .turn)
           (string-join (list .tool .description .label .gap) " "))
          (mapcan #'agent-undo--part-rows .parts))))

(defun agent-undo--part-rows (part)
  "Return the rows for PART of an entry, and for its hunks."
  (let-alist part
    (if (and .hunks (not (cdr .hunks)))
        (list (agent-undo--change-row
               part 1 "" (agent-undo--hunk-text .path (car .hunks))))
      (cons (agent-undo--change-row
             part 1 "" (string-join (list .change (or .git.name .path) .unrecorded) " "))
            (mapcar (lambda (hunk)
                      (agent-undo--change-row
                       hunk 2 "" (agent-undo--hunk-text .path hunk)))
                    .hunks)))))

(defun agent-undo--hunk-text (path hunk)
  "Return where HUNK lies in PATH, and the first lines that it changed."
  (let-alist hunk
    (concat (format "%s:%d" path .line)
            (unless (string-empty-p .old) (concat " - " .old))
            (unless (string-empty-p .new) (concat " + " .new)))))

(defun agent-undo--change-row (change depth turn text)
  "Return the row for CHANGE, indented by DEPTH, with its TURN and TEXT."
  (let-alist change
    (agent-undo--row .ref (and .undone 'agent-undo-undone)
                     (concat (make-string depth ?\s) .ref)
                     turn
                     (cond (.undone "undone")
                           (.partly_undone "partly undone")
                           (.mine "yours")
                           (.uncertain "uncertain")
                           (t ""))
                     (agent-undo--one-line text))))

;;;###autoload
(defun agent-undo-changes ()
  "List each tool call of the session that changed files, with its hunks."
  (interactive)
  (agent-undo--open-table "changes" #'agent-undo-changes-mode))

(defun agent-undo-all-changes ()
  "List every older change too."
  (interactive nil agent-undo-changes-mode)
  (setq agent-undo--command '("list" "--all"))
  (agent-undo-refresh))

(defun agent-undo-show-change ()
  "Show the diff of the change at point."
  (interactive nil agent-undo-changes-mode)
  (agent-undo--show-patch (agent-undo--here) "show" (agent-undo--row-at-point)))

(defun agent-undo-undo-change ()
  "Take back the change at point."
  (interactive nil agent-undo-changes-mode)
  (agent-undo--apply "undo" (agent-undo--row-at-point)))

(defun agent-undo-redo-change ()
  "Put the change at point back."
  (interactive nil agent-undo-changes-mode)
  (agent-undo--apply "redo" (agent-undo--row-at-point)))

;;;; Lines of a file

(defun agent-undo--place (start end)
  "Return the place of the lines from START to END in this buffer's file.
The buffer must read as its file does, or the numbers mean other lines."
  (let ((file (or (buffer-file-name (buffer-base-buffer))
                  (user-error "This buffer visits no file")))
        (start (copy-marker start))     ; A save hook may format the buffer.
        (end (copy-marker end)))
    (with-current-buffer (or (buffer-base-buffer) (current-buffer))
      (when (eq (coding-system-eol-type buffer-file-coding-system) 2)
        (user-error "%s ends its lines with CR alone, which is one line to agent-undo"
                    (buffer-name)))
      (unless (verify-visited-file-modtime)
        (user-error "%s has changed on disk; revert it first" (buffer-name)))
      (when (buffer-modified-p)
        (unless (y-or-n-p (format "Save %s first? " (buffer-name)))
          (user-error "Its lines are not those on disk until it is saved"))
        (save-buffer)))
    (format "%s:%d-%d" file
            (line-number-at-pos start t)
            (line-number-at-pos (max start (1- end)) t))))

;;;###autoload
(defun agent-undo-at-point (&optional start end)
  "Take back what the agent did to the lines from START to END.
Interactively these are the region, or else the line at point.  Your own
lines among them stay."
  (interactive (and (use-region-p) (list (region-beginning) (region-end))))
  (agent-undo--check-idle (agent-undo--here))
  (agent-undo--apply "undo" (agent-undo--place (or start (point)) (or end start (point))))
  (deactivate-mark))

;;;###autoload
(defun agent-undo-blame ()
  "Name the prompt behind the line at point."
  (interactive)
  (let ((target (agent-undo--here)))
    (agent-undo--run
     target (agent-undo--arguments target '("blame") (agent-undo--place (point) (point)))
     (lambda (reply)
       (message "%s" (or (agent-undo--failure reply) (agent-undo--blame-text reply)))))))

(defun agent-undo--blame-text (reply)
  "Return who wrote the line that REPLY is about."
  (let-alist (car (alist-get 'lines reply))
    (cond
     (.ref (format "t%d%s, change %s%s: %s"
                   .turn
                   (if (equal .session (alist-get 'session reply))
                       ""
                     (concat " of session " (string-limit .session 8)))
                   .ref
                   (if .uncertain " (uncertain)" "")
                   (agent-undo--one-line (agent-undo--typed-part .prompt))))
     ((alist-get 'incomplete reply)
      "No stored change of the agent's wrote this line; some are no longer stored")
     (t "No recorded change of the agent's wrote this line"))))

;;;; Set-up

(defconst agent-undo--how-to-install-plugin
  "In a terminal, with a clone of agent-undo:
  claude plugin marketplace add /path/to/agent-undo
  claude plugin install agent-undo@agent-undo
Then start a new shell."
  "What to tell a user who lacks the plugin.")

(defconst agent-undo--how-to-install-program
  "Type /agent-undo terminal --install in Claude Code, and add ~/.local/bin to
exec-path.  Or set agent-undo-program to bin/agent-undo in a clone."
  "What to tell a user who lacks the program.")

(defun agent-undo--finding (ok name detail &optional fix)
  "Return the text for the check NAME with DETAIL, and FIX unless it is OK."
  (concat (format "%-8s %s: %s" (if ok "ok" "MISSING") name detail)
          (unless ok
            (string-replace "\n" "\n         " (concat "\n" fix)))))

(defun agent-undo--doctor-findings (reply)
  "Return the texts for the doctor's REPLY."
  (let-alist reply
    (if .error
        (list (agent-undo--finding nil "doctor" .error .hint))
      (cons (agent-undo--finding .is_installed "plugin"
                                 (if .is_installed
                                     "enabled in Claude Code"
                                   "not enabled in Claude Code, so no shell is recorded")
                                 agent-undo--how-to-install-plugin)
            (mapcar (lambda (check)
                      (map-let (ok name detail fix) check
                        (agent-undo--finding ok name detail fix)))
                    .checks)))))

(defun agent-undo--shell-finding ()
  "Return the text for whether agent-shell can rewind."
  (let ((ok (and (require 'agent-shell nil t) (fboundp 'agent-shell-status))))
    (agent-undo--finding ok "agent-shell"
                         (if ok "loaded" "not installed, or too old")
                         "Only rewind and fork need it.  Install version 0.57.3 or later.")))

;;;###autoload
(defun agent-undo-setup ()
  "Check the program and the plugin, and say how to install what is missing."
  (interactive)
  (let* ((target (agent-undo--target-create
                  :directory (expand-file-name
                              (if (file-remote-p default-directory) "~/" default-directory))))
         (program (agent-undo--find-program))
         (asked-at num-nonmacro-input-events)
         (show (lambda (&rest findings)
                 (agent-undo--report
                  target
                  (string-join (flatten-list (list findings (agent-undo--shell-finding))) "\n")
                  nil asked-at))))
    (if (not program)
        (funcall show
                 (agent-undo--finding nil "program" "not found" agent-undo--how-to-install-program)
                 (agent-undo--finding nil "plugin" "it cannot be checked without the program"
                                      agent-undo--how-to-install-plugin))
      (message "agent-undo: checking...")
      (agent-undo--run
       target '("--version")
       (lambda (reply)
         (let* ((version (alist-get 'version reply))
                (ok (and version (version<= agent-undo--oldest-program version)))
                (finding (agent-undo--finding
                          ok "program" (format "%s, version %s" program (or version "unknown"))
                          (or (agent-undo--failure reply)
                              (format "Update it to %s or later." agent-undo--oldest-program)))))
           (if ok
               (agent-undo--run target '("doctor")
                                (lambda (report)
                                  (funcall show finding (agent-undo--doctor-findings report))))
             (funcall show finding))))))))

;;;; Keys

;;;###autoload (autoload 'agent-undo-command-map "agent-undo" nil t 'keymap)
(defvar-keymap agent-undo-command-map
  :doc "Prefix keymap for the commands of agent-undo."
  "t" #'agent-undo-timeline
  "g" #'agent-undo-goto-turn
  "w" #'agent-undo-rewind-turn
  "f" #'agent-undo-fork-turn
  "l" #'agent-undo-list
  "d" #'agent-undo-diff
  "m" #'agent-undo-mark-turn
  "u" #'agent-undo-at-point
  "U" #'agent-undo-redo
  "c" #'agent-undo-changes
  "b" #'agent-undo-blame
  "s" #'agent-undo-setup)
(fset 'agent-undo-command-map agent-undo-command-map)

(defvar-keymap agent-undo-mode-map
  :doc "Keymap for `agent-undo-mode'.")

(defcustom agent-undo-keymap-prefix "C-c _"
  "The key to which `agent-undo-mode' binds `agent-undo-command-map'.
Set it with `setopt' or Customize, or before this file is loaded."
  :type 'key
  :set (lambda (symbol key)
         (when (boundp symbol)
           (keymap-unset agent-undo-mode-map (symbol-value symbol) t))
         (keymap-set agent-undo-mode-map key 'agent-undo-command-map)
         (set-default-toplevel-value symbol key)))

;;;###autoload
(define-minor-mode agent-undo-mode
  "Put the commands of agent-undo on `agent-undo-keymap-prefix'.

\\{agent-undo-command-map}"
  :global t
  :keymap agent-undo-mode-map)

(provide 'agent-undo)
;;; agent-undo.el ends here

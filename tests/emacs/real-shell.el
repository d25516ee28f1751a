;;; real-shell.el --- The commands, in the real agent-shell  -*- lexical-binding: t; -*-

;; test_real_shell.py runs this beside the scripted model.

(require 'driving)
(require 'agent-shell)

(setq agent-shell-anthropic-authentication
      (agent-shell-anthropic-make-authentication :api-key (getenv "ANTHROPIC_API_KEY"))
      agent-shell-session-strategy 'new
      agent-shell-permission-responder-function #'agent-shell-permission-allow-always
      agent-shell-show-welcome-message nil)

(defun say (shell text)
  (let (complete)
    (agent-shell-subscribe-to :shell-buffer shell :event 'turn-complete
                              :on-event (lambda (_) (setq complete t)))
    (agent-shell-insert :text text :submit t :no-focus t :shell-buffer shell)
    (soon complete)
    (settle)))

(defun start-shell ()
  (let ((shell (agent-shell-start :config (agent-shell-anthropic-make-claude-code-config))))
    (soon (agent-undo--session-of shell))
    (soon (eq (agent-shell-status :shell-buffer shell) 'ready))
    (switch-to-buffer shell)))

(ert-deftest goto-fork-rewind-and-clear ()
  (let* ((shell (start-shell))
         (name (buffer-name shell))
         (window (selected-window))
         (timeline (table #'agent-undo-timeline)))
    (dolist (prompt '("ONE" "TWO @a.txt please" "THREE"))
      (say shell prompt))
    (should (shows timeline "^  t2 .* TWO @a.txt please\n> t3 .* THREE$"))
    (press timeline "d" "t0")
    (should-not (shows "*agent-undo diff*" "agent-shell"))
    (press timeline "g" "t1")
    (should (equal (on-disk "a.txt") "1\n"))

    (press timeline "f" "t2")
    (let ((fork (soon (seq-find (lambda (each) (not (eq each shell))) (agent-shell-buffers)))))
      (soon (shows fork "answer one\\(.\\|\n\\)*answer two\\(.\\|\n\\)*> THREE\\'"))
      (should-not (shows fork "answer three"))
      (should (equal (on-disk "a.txt") "2\n"))
      (kill-buffer fork))

    (set-window-buffer window shell)
    (select-window window)
    (agent-undo-rewind-turn "t1")
    (soon (shows name "answer one\\(.\\|\n\\)*> TWO @a.txt please\\'"))
    (should-not (shows name "answer two"))
    (should (eq (window-buffer window) (get-buffer name)))
    (should (equal (on-disk "a.txt") "1\n"))
    (should (eq (default-value 'agent-shell-session-restore-verbosity) 'minimal))
    (say (get-buffer name) "ONWARD")
    (should (shows timeline "^> t4 .*ONWARD"))

    (say (get-buffer name) "/clear")
    (say (get-buffer name) "AFRESH")
    (should (shows timeline "start)\n> t1 .* AFRESH\n\\'"))))

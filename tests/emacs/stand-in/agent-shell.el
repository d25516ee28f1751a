;;; agent-shell.el --- A stand-in for the tests  -*- lexical-binding: t; -*-

;; It has the entry points that agent-undo calls, and the real one's habits:
;; a session loads after the call has returned, the replay option is read only
;; then, a restart kills the buffer, and a failed load opens another session
;; and says nothing.  It replays from the real transcript.

(require 'cl-lib)
(require 'comint)
(require 'map)

(defvar agent-shell-session-restore-verbosity 'minimal)
(defvar-local agent-shell--state nil)
(defvar-local stand-in-status 'ready)
(defvar-local stand-in-subscribers nil)
(defvar stand-in-fault nil "How a load goes wrong: `other', `silent' or `declined'.")

(define-derived-mode agent-shell-mode fundamental-mode "Shell")

(defun stand-in-emit (shell event)
  (with-current-buffer shell
    (pcase-dolist (`(,wanted . ,function) stand-in-subscribers)
      (when (memq wanted (list nil event))
        (funcall function `((:event . ,event)))))))

(defun stand-in-prompts (session)
  (with-temp-buffer
    (insert-file-contents (format "~/%s.jsonl" session))
    (cl-loop until (eobp)
             for row = (json-parse-string (buffer-substring (point) (pos-eol)))
             when (equal (gethash "type" row) "user")
             collect (map-nested-elt row '("message" "content"))
             do (forward-line))))

(defun stand-in-load (shell session)
  (with-current-buffer shell
    (when (and (eq agent-shell-session-restore-verbosity 'full) (not stand-in-fault))
      (dolist (prompt (stand-in-prompts session))
        (insert "Replayed: " prompt "\n")))
    (setq-local comint-last-prompt
                (cons (point-marker) (progn (insert "Claude> ") (point-marker))))
    (setf (alist-get :session agent-shell--state)
          `((:id . ,(if stand-in-fault "another-session" session))))
    (stand-in-emit shell 'init-finished)))

(cl-defun agent-shell-start (&key config session-id)
  (let ((shell (generate-new-buffer "Shell")))
    (with-current-buffer shell
      (agent-shell-mode)
      (setq agent-shell--state (list (cons :agent-config config))))
    (unless (eq stand-in-fault 'silent)
      (run-at-time 0.05 nil #'stand-in-load shell session-id))
    shell))

(cl-defun agent-shell-restart (&key session-id)
  (when (eq stand-in-fault 'declined)
    (user-error "Cancelled"))
  (let ((config (agent-shell-get-config (current-buffer)))
        (windows (get-buffer-window-list))
        (directory default-directory))
    (kill-buffer)
    (let* ((default-directory directory)
           (shell (agent-shell-start :config config :session-id session-id)))
      (dolist (window windows)
        (set-window-buffer window shell)))))

(defun agent-shell-buffers ()
  (match-buffers '(derived-mode . agent-shell-mode)))

(cl-defun agent-shell-shell-buffer (&key no-error no-create)
  (cl-assert (and no-error no-create))
  (if (derived-mode-p 'agent-shell-mode)
      (current-buffer)
    (seq-find (lambda (shell) (equal default-directory (buffer-local-value 'default-directory shell)))
              (agent-shell-buffers))))

(defun agent-shell-get-config (shell)
  (alist-get :agent-config (buffer-local-value 'agent-shell--state shell)))

(cl-defun agent-shell-status (&key shell-buffer)
  (buffer-local-value 'stand-in-status shell-buffer))

(cl-defun agent-shell-subscribe-to (&key shell-buffer event on-event)
  (with-current-buffer shell-buffer
    (push (cons event on-event) stand-in-subscribers)))

(cl-defun agent-shell-insert (&key text no-focus shell-buffer)
  (cl-assert no-focus)
  (with-current-buffer shell-buffer
    (save-excursion
      (goto-char (point-max))
      (insert "\n\n" text))))

(provide 'agent-shell)

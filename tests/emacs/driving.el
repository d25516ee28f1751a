;;; driving.el --- What the tests do as a user  -*- lexical-binding: t; -*-

(require 'agent-undo)
(require 'ert)

(defconst project default-directory)

(defmacro soon (condition)
  "Wait for CONDITION, and return its value."
  `(let ((deadline (+ (float-time) 60)) value)
     (while (not (setq value ,condition))
       (when (> (float-time) deadline)
         (ert-fail (list 'never ',condition (mapcar #'text-of (mapcar #'window-buffer (window-list)))
                         (text-of "*Messages*"))))
       (accept-process-output nil 0.02))
     value))

(defun text-of (buffer)
  (if (get-buffer buffer)
      (with-current-buffer buffer
        (buffer-substring-no-properties (point-min) (point-max)))
    ""))

(defun shows (buffer regexp)
  (string-match-p regexp (text-of buffer)))

(defun explain-shows (buffer _regexp)
  (text-of buffer))
(put 'shows 'ert-explainer #'explain-shows)

(defun said (regexp)
  (shows "*Messages*" regexp))

(defun on-disk (name)
  (with-temp-buffer
    (insert-file-contents (expand-file-name name project))
    (buffer-string)))

(defun settle ()
  "Wait until no command runs, and all their answers have been handled."
  (dotimes (_ 2)
    (soon (not (seq-some (lambda (process) (string-prefix-p "agent-undo" (process-name process)))
                         (process-list))))
    (accept-process-output nil 0.1)))

(defun press (buffer keys &optional row)
  "Type KEYS in BUFFER, on the first line that matches ROW if that is given."
  (pop-to-buffer buffer)
  (when row
    (goto-char (point-min))
    (re-search-forward row))
  (execute-kbd-macro (kbd keys))
  (settle))

(defun table (command)
  "Run COMMAND, and return the table that it shows."
  (call-interactively command)
  (prog1 (current-buffer) (settle)))

(defmacro answering (answer &rest body)
  "Run BODY with ANSWER to each question, and return the questions."
  (declare (indent 1))
  `(let (questions)
     (cl-letf (((symbol-function 'y-or-n-p)
                (lambda (question) (push question questions) ,answer))
               ((symbol-function 'map-y-or-n-p)
                (lambda (prompter actor list &rest _)
                  (dolist (each list 0)
                    (when-let* ((question (funcall prompter each)))
                      (push question questions)
                      (when ,answer (funcall actor each)))))))
       ,@body
       (settle))
     questions))

(provide 'driving)
